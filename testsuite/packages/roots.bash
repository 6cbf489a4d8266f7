# shellcheck shell=bash disable=SC2016 # Scripts are expanded where they run.
# Debian roots for the tests in run. Two are made once, and kept; each test works in a copy of one.
#   fresh     debootstrap's smallest, with git and sudo; its user "dev" may use sudo, and "guest" not
#   builder   that, with debian/control's build dependencies and the packagers' tools
# Every root sees $shared at /mnt: a repository of the commit under test, and what was built from it.
. "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.bash"

suite=bookworm
work=$OP_BUILDDIR/packages
commit=$(git -C "$OP_SRCDIR" rev-parse --verify "${COMMIT:-HEAD}^{commit}") || exit
shared=$work/$commit

# as USER SCRIPT [ARG...]: in the test's root.
as() {
	nice "$OP_SRCDIR/testsuite/packages/enter" "$root" "$shared" "$@"
}

# The reports that lib.bash asks for are those of the root's own program, run by $reader.
opreport() {
	as "${reader:-root}" 'opreport "$@"' "$@"
}

install_packages() {
	as root 'apt-get -qq update && apt-get -qq --no-install-recommends install "$@"' "$@"
}

# Into dev's folder "reprofile".
clone() {
	as dev 'git clone -q -u "git -c safe.directory=/mnt/reprofile.git upload-pack" file:///mnt/reprofile.git'
}

archive_labelled() {
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

make_fresh() {
	local archive security
	archive=$(archive_labelled Debian) security=$(archive_labelled Debian-Security)
	[[ $archive && $security ]] || skip "apt knows no Debian archives here (has apt-get update been run?)"
	nice unshare --mount debootstrap --variant=minbase --include=git,sudo $suite "$root" "$archive"
	echo "deb $security $suite-security main" >>"$root/etc/apt/sources.list" # It has linux-source-6.12.
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # Start no service.
	echo "127.0.0.1 localhost $HOSTNAME" >"$root/etc/hosts"
	echo 'dev ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/dev"
	as root 'useradd -m dev && useradd -m guest && apt-get clean && rm -r /var/lib/apt/lists/*'
}

make_builder() {
	(cached fresh)
	cp -a "$work/fresh" "$root"
	install_packages autopkgtest lintian rpm
	clone
	as dev 'sudo apt-get -qq build-dep ./reprofile && sudo apt-get clean && rm -rf reprofile'
}

cached() {
	[ ! -d "$work/$1" ] || return 0
	root=$work/$1.partial
	rm -rf "$root"
	"make_$1"
	mv "$root" "$work/$1"
}

share_commit() {
	[ ! -e "$shared/ratio" ] || return 0
	rm -rf "$work"/????????????????????????????????????????
	git init -q --bare -b main "$shared/reprofile.git"
	git -C "$OP_SRCDIR" push -q "$shared/reprofile.git" "$commit:refs/heads/main"
	build_workload ratio.c "$shared/ratio" -static
}

# new_root NAME: the test goes on in a new copy of that root.
new_root() {
	need_root
	need_command debootstrap jq
	share_commit
	cached "$1"
	root=$PWD/root
	rm -rf "$root"
	cp -a "$work/$1" "$root"
	at_exit rm -rf "$root"
	cp -L /etc/resolv.conf "$root/etc/"
}

# boot SCRIPT: start the root in QEMU, with Debian's kernel and systemd, and have root run the
# script there. The guest is emulated, and has no network.
boot() {
	install_packages systemd
	# This kernel reads the disk without a module, so it needs no initrd.
	as root 'apt-get -qq download $(apt-cache depends linux-image-cloud-amd64 | sed -n "s/.*Depends://p")'
	dpkg-deb --fsys-tarfile "$root"/root/linux-image-*.deb | tar -x ./boot
	cp "$shared/ratio" "$root/mnt/"
	printf '%s\n' 'exec >/dev/ttyS1 2>&1' 'set -e -o pipefail' "$1" 'echo script finished' >"$root/script"
	mke2fs -q -t ext4 -d "$root" disk 4G
	at_exit rm -f "$PWD/disk"
	nice timeout --foreground 1800 qemu-system-x86_64 -accel tcg -cpu max -m 1024 -nic none \
		-icount shift=2,sleep=off -display none -monitor none -no-reboot \
		-serial "file:$work/console.log" -serial file:serial \
		-drive file=disk,format=raw,if=none,id=disk -device nvme,drive=disk,serial=1 \
		-kernel boot/vmlinuz-* -append 'console=ttyS0 panic=-1 root=/dev/nvme0n1 rw
			init=/lib/systemd/systemd systemd.run="/bin/bash /script"
			systemd.run_success_action=poweroff-force systemd.run_failure_action=poweroff-force'
	tr -d '\r' <serial | tee stdout
	expect_in stdout 'script finished'
}

need_qemu() {
	need_command qemu-system-x86_64 mke2fs
	[ "$(uname -m)" = x86_64 ] || skip "the guest is x86-64"
}
