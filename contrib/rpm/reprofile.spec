%bcond_without java
# To add the vendors' tables: rpmbuild --define 'vendor_events /usr/src/linux-VERSION.tar.xz'

Name:           reprofile
Version:        0.1.0
Release:        1%{?dist}
Summary:        System profiler with OProfile's commands
License:        GPL-3.0-or-later AND GPL-2.0-or-later AND MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  binutils-devel elfutils-devel gcc jq json-c-devel libpfm-devel libxml2-devel
BuildRequires:  libzstd-devel make ncurses-devel popt-devel systemd-rpm-macros xxhash-devel
BuildRequires:  xz-devel zlib-devel
%ifarch x86_64 aarch64
BuildRequires:  clang libbpf-devel
%endif
%if %{with java}
BuildRequires:  java-devel
%endif
Requires:       %{name}-events
Recommends:     binutils
Conflicts:      oprofile

%description
Reprofile tells you why a program is slow, on the CPU or waiting, in C, Go,
Python or Java. It has operf, opcontrol, opreport and the rest of OProfile's
commands, rebuilt on perf_event, and adds flame graphs and the live view optop.
It needs no frame pointers or hardware counters, keeps function names correct
in containers and after rebuilds, can be left running, and reads OProfile's old
sessions and perf's recordings.

%package events
Summary:        Processor event tables for Reprofile
License:        GPL-3.0-or-later%{?vendor_events: AND GPL-2.0-only}
BuildArch:      noarch
Conflicts:      oprofile

%description events
The hardware events of each processor that Reprofile knows. This package is
data only: upgrading it adds processors to the installed programs.

%package -n libopagent
Summary:        Library by which runtimes name their generated code for Reprofile
License:        LGPL-2.1-or-later
Conflicts:      oprofile-jit

%description -n libopagent
OProfile's interface for just-in-time compilers, and an agent for Java.

%package -n libopagent-devel
Summary:        Development files for libopagent
License:        LGPL-2.1-or-later
Requires:       libopagent%{?_isa} = %{version}-%{release}
Conflicts:      oprofile-devel

%description -n libopagent-devel
The header and the pkg-config file of libopagent.

%prep
%autosetup

%build
%configure --enable-static-bfd --with-systemdsystemunitdir=%{_unitdir} --docdir=%{_pkgdocdir} \
	%{!?with_java:--without-java} --with-vendor-events=%{?vendor_events}%{!?vendor_events:no}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
# libpfm4 knows only its own architecture's cores, so its tables go with the programs.
sed 's,^,%{_datadir}/oprofile/,' events/libpfm4-files >libpfm4.list
sed 's,^,%%exclude ,' libpfm4.list >events.list

%check
%make_build check

%post
%systemd_post reprofile.service

%preun
%systemd_preun reprofile.service

%postun
%systemd_postun_with_restart reprofile.service

%files -f libpfm4.list
%license COPYING COPYING.libpfm4
%{_pkgdocdir}/
%{_datadir}/doc/oprofile/
%{_bindir}/*
%{_libexecdir}/reprofile/
%{_unitdir}/reprofile.service
%{_datadir}/bash-completion/completions/*
%{_mandir}/man[15]/*

%files events -f events.list
%license COPYING
%{_datadir}/oprofile/

%files -n libopagent
%license COPYING.LESSER
%dir %{_libdir}/oprofile
%{_libdir}/oprofile/*.so.*
%if %{with java}
%{_libdir}/oprofile/libjvmti_oprofile.so
%endif

%files -n libopagent-devel
%{_includedir}/opagent.h
%{_libdir}/oprofile/libopagent.so
%{_libdir}/pkgconfig/opagent.pc
