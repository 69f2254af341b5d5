%bcond_without bpf

%global make_settings BPF=%{?with_bpf:yes}%{!?with_bpf:no}
%global units pmud.service pmud.socket pmud-http.socket

Name:           pmud
Version:        0.1.0
Release:        1%{?dist}
Summary:        Daemon that counts CPU performance events
License:        MIT
Source0:        %{name}-%{version}.tar.gz
Source1:        pmud.sysusers

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig
BuildRequires:  systemd-rpm-macros
# Loaded when an event needs it, so no dependency is generated.
Requires:       libpfm%{?_isa} >= 4
%{?sysusers_requires_compat}

%description
pmud reads the processor's performance counters, such as L3 cache misses, TLB
walks, cycles and instructions, on every CPU several times a second. It keeps
their history and serves their totals to Prometheus.

pmctl, its client, shows them live or after the fact, by CPU, service, pod or
process.

%prep
%autosetup

%generate_buildrequires
%{make_settings} make/library.sh build-requires

%build
%set_build_flags
%make_build %{make_settings}

%install
%make_install %{make_settings} PREFIX=%{_prefix} UNITDIR=%{_unitdir}

# The tests want root, QEMU and a network, none of which a package build may count on.
%check
build/pmud --config conf/pmud.conf --print-rules >/dev/null
build/pmctl explain l3-misses --cpu-model GenuineIntel-6-8F >/dev/null

# From Fedora 42 on, rpm itself makes the user, and the macro is empty.
%pre
%{?sysusers_create_compat:%sysusers_create_compat %{SOURCE1}}

# No preset may turn on pmud-hotspots.service, which reads every process.
%post
%systemd_post %{units}

%preun
%systemd_preun pmud-hotspots.service %{units}

# The sockets go on listening, so that clients wait through the restart.
%postun
%systemd_postun_with_restart pmud.service pmud-hotspots.service

%files
%license LICENSE
%doc README.md docs/*.md docs/*.png
%{_bindir}/pmctl
%{_bindir}/pmud
%dir %{_sysconfdir}/pmud
%dir %{_sysconfdir}/pmud/events.d
%dir %{_sysconfdir}/pmud/pmud.conf.d
%config(noreplace) %{_sysconfdir}/pmud/pmud.conf
%{_unitdir}/pmud*.service
%{_unitdir}/pmud*.socket
%{_sysusersdir}/pmud.conf
%{_datadir}/pmud/
%{_datadir}/bash-completion/
%{_datadir}/zsh/
%{_mandir}/man1/pmctl.1*
%{_mandir}/man5/pmud.conf.5*
%{_mandir}/man8/pmud.8*

%changelog
* Fri Dec 25 2026 The pmud authors - 0.1.0-1
- First release
