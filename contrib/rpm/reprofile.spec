Name:           reprofile
Version:        0.1.0
Release:        1%{?dist}
Summary:        System profiler with OProfile's commands
License:        GPL-3.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  binutils-devel elfutils-devel gcc java-devel jq json-c-devel libpfm-devel
BuildRequires:  libxml2-devel libzstd-devel make popt-devel systemd-rpm-macros xxhash-devel
BuildRequires:  xz-devel zlib-devel
Requires:       %{name}-events
Recommends:     binutils
Conflicts:      oprofile

%description
Reprofile is opcontrol, operf, opreport and the rest of OProfile's command set,
rebuilt on perf_event. It works without hardware counters, names code rightly
in containers and after rebuilds, can be left running, and reads OProfile's old
sessions and perf's recordings.

%package events
Summary:        Processor event tables for Reprofile
License:        GPL-3.0-or-later AND MIT
BuildArch:      noarch
Conflicts:      oprofile

%description events
The hardware events of each processor that Reprofile knows. This package is
data only: upgrading it adds processors to the installed programs.

%package -n libopagent
Summary:        Library by which runtimes name their generated code for Reprofile
Conflicts:      oprofile-jit

%description -n libopagent
OProfile's interface for just-in-time compilers, and an agent for Java.

%package -n libopagent-devel
Summary:        Development files for libopagent
Requires:       libopagent%{?_isa} = %{version}-%{release}
Conflicts:      oprofile-devel

%description -n libopagent-devel
The header and the pkg-config file of libopagent.

%prep
%autosetup

%build
%configure --enable-static-bfd --with-systemdsystemunitdir=%{_unitdir} --docdir=%{_pkgdocdir}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete

%check
%make_build check

%post
%systemd_post reprofile.service

%preun
%systemd_preun reprofile.service

%postun
%systemd_postun_with_restart reprofile.service

%files
%license COPYING
%{_pkgdocdir}/
%{_bindir}/*
%{_libexecdir}/reprofile/
%{_unitdir}/reprofile.service
%{_datadir}/bash-completion/completions/*
%{_mandir}/man[15]/*

%files events
%license COPYING COPYING.libpfm4
%{_datadir}/oprofile/

%files -n libopagent
%license COPYING
%dir %{_libdir}/oprofile
%{_libdir}/oprofile/*.so.*
%{_libdir}/oprofile/libjvmti_oprofile.so

%files -n libopagent-devel
%{_includedir}/opagent.h
%{_libdir}/oprofile/libopagent.so
%{_libdir}/pkgconfig/opagent.pc
