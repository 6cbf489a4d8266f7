include contrib/clickhouse/local.mk

nodist_systemdsystemunit_DATA = contrib/systemd/reprofile.service
CLEANFILES += contrib/systemd/reprofile.service
EXTRA_DIST += contrib/systemd/reprofile.service.in
contrib/systemd/reprofile.service: contrib/systemd/reprofile.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) 's|[@]bindir@|$(bindir)|' \
		$(top_srcdir)/contrib/systemd/reprofile.service.in >$@

# bash-completion loads the file that is named after the command.
completiondir = $(datadir)/bash-completion/completions
completed = ocount opannotate oparchive opcontrol operf opevents opgprof ophelp opimport opreport
completed += op-check-perfevents oprofiled optop
dist_completion_DATA = contrib/bash/reprofile.bash
install-data-hook:
	cd "$(DESTDIR)$(completiondir)" && for name in $(completed); do \
		rm -f $$name && $(LN_S) reprofile.bash $$name || exit; \
	done
uninstall-hook:
	cd "$(DESTDIR)$(completiondir)" && rm -f $(completed)

EXTRA_DIST += contrib/rpm/reprofile.spec
