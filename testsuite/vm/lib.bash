# shellcheck shell=bash
# Tests on an emulated machine. A test file describes the machine, and gives each test two halves:
# guest_NAME runs there, in busybox's sh, and test_NAME then checks here the files that it left.
# The file sets, before it calls run_vm_tests:
#   arch, triplet     Debian's name for the architecture, and the compiler's
#   qemu, cmdline     the emulator's command, and the kernel's arguments
#   modules           kernel modules that the guest can load
#   programs, cflags  sources below testsuite/, built into the guest's PATH, and flags for them
# With QEMU's -icount, the guest's clock counts instructions, so this machine's load does not matter.
# shellcheck disable=SC2154
. "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.bash"

skip_machine() {
	echo "1..0 # SKIP $*"
	exit 0
}

# step WHAT COMMAND...: no test can run without it. Its output is shown only if it fails.
step() {
	(
		set -e -o pipefail
		"${@:2}"
	) >"$work/step.log" 2>&1 </dev/null
	# shellcheck disable=SC2181 # As a condition, the subshell would ignore set -e.
	[ $? = 0 ] && return
	tail -n 40 "$work/step.log" | sed 's/^/# /'
	echo "Bail out! $1 failed"
	exit 1
}

build_recorder() {
	mkdir -p "$work/build"
	cd "$work/build" || return
	unset MAKEFLAGS MAKELEVEL
	export PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_PATH=''
	export PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$triplet/pkgconfig:$sysroot/usr/share/pkgconfig
	[ -f Makefile ] || "$OP_SRCDIR/configure" --disable-reports --host="$triplet" --enable-werror \
		--prefix=/usr --without-java CC="${cc[*]}" CFLAGS=-O1 CPPFLAGS= LDFLAGS=
	make -sk -j"$(nproc)" install DESTDIR="$root"
}

# add_libraries FILE...: the shared libraries that they load, and theirs in turn.
add_libraries() {
	local name
	for name in $(readelf -d "$@" 2>/dev/null | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
		[ ! -e "$root/lib/$name" ] || continue
		cp "$(find "$sysroot" -name "$name" -print -quit)" "$root/lib/"
		add_libraries "$root/lib/$name"
	done
}

# add_module NAME: with those that it needs. A name with no file is built into the kernel.
add_module() {
	local file copy needed
	file=$(find "$work/kernel" -name "${1//[-_]/[-_]}.ko*")
	copy=$root/lib/modules/$release/$1.ko
	[ -n "$file" ] || return 0
	xz -dcf "$file" >"$copy"
	for needed in $(sed -zn 's/^depends=//p' "$copy" | tr ',\0' '  '); do
		add_module "$needed"
	done
}

build_initrd() {
	local name
	mkdir -p "$root"/{bin,lib/modules/"$release"}
	ln -s lib "$root/lib64"
	cp "$(find "$sysroot" -type f -path '*/bin/busybox')" "$root/bin/"
	cp "$OP_SRCDIR/testsuite/vm/init" "$root/"
	for name in "${programs[@]}"; do
		"${cc[@]}" -O1 -g -Wl,--build-id "${cflags[@]}" \
			-o "$root/usr/bin/$(basename "$name" .c)" "$OP_SRCDIR/testsuite/$name"
	done
	add_libraries "$root"/usr/bin/*
	for name in "${modules[@]}"; do
		add_module "$name"
	done
	compgen -A function guest_ | sed 's/^guest_//' | grep -e "${ONLY-}" >"$root/jobs"
	for name in $(compgen -A function guest_); do
		declare -f "$name"
	done >"$root/jobs.sh"
	(cd "$root" && find . | cpio -o -H newc -R 0:0) >"$SUITE_DIR/initrd"
}

boot() {
	cd "$SUITE_DIR" || return
	truncate -s 256M disk
	echo "the guest's console is in $work/console.log"
	nice timeout --foreground 1800 "${qemu[@]}" -accel tcg -m 512 -nic none -display none \
		-monitor none -serial "file:$work/console.log" -no-reboot \
		-kernel "$work/kernel/boot/vmlinuz-$release" -initrd initrd \
		-append "quiet panic=-1 $cmdline" -drive file=disk,format=raw,if=virtio
	mkdir "$work/results"
	tar -xf disk --no-same-owner -C "$work/results"
	[ -d "$work/results/out" ]
}

# Begins each test_NAME: what guest_NAME left, its image store included, comes into this folder.
from_guest() {
	cp -R "$work/results/out/${FUNCNAME[1]#test_}/." .
	[ "$(cat status)" = 0 ] || fail "the guest's half failed: $(tail -n 30 log)"
}

# expect_callers PATTERN: the folded stack above every sample in the functions of ratio.c.
expect_callers() {
	opreport --format=folded | grep -E 'hot_[a-z]+ [0-9]+$' >stacks
	expect_eq "$(sed -E "s/ [0-9]+$//; s/^$1;//" stacks | sort -u | xargs)" \
		"hot_five hot_three hot_two" "what follows $1"
}

run_vm_tests() {
	local tool
	work=$OP_BUILDDIR/vm/$arch sysroot=$work/sysroot root=$SUITE_DIR/root
	cc=(clang --target="$triplet" --sysroot="$sysroot")
	for tool in "${qemu[0]}" "$triplet-ld" clang cpio xz jq apt-get dpkg-deb opreport; do
		command -v "$tool" >/dev/null || skip_machine "needs $tool"
	done
	mkdir -p "$work"
	[ -e "$work/fetched" ] ||
		"$OP_SRCDIR/testsuite/vm/fetch" "$arch" "$work" >"$work/fetch.log" 2>&1 ||
		skip_machine "cannot fetch Debian's $arch packages: $(tail -n 1 "$work/fetch.log")"
	release=$(basename "$work"/kernel/boot/vmlinuz-* | cut -d- -f2-)
	rm -rf "$work/results"
	step "building for $triplet" build_recorder
	step "packing the guest's files" build_initrd
	step "running the guest" boot
	run_tests
}
