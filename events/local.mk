# The event tables. Ours are copied to share/oprofile in the build tree and the imported ones are
# written beside them; events/files lists both, for installing and removing.

event_files =
event_files += events/arm/armv8-ca53/events
event_files += events/arm/armv8-ca53/unit_masks
event_files += events/arm/armv8-ca57/events
event_files += events/arm/armv8-ca57/unit_masks
event_files += events/arm/armv8-pmuv3-common/events
event_files += events/arm/armv8-pmuv3-common/unit_masks
event_files += events/cpus
event_files += events/i386/arch_perfmon/events
event_files += events/i386/arch_perfmon/unit_masks
event_files += events/i386/atom/events
event_files += events/i386/atom/unit_masks
event_files += events/i386/core_2/events
event_files += events/i386/core_2/unit_masks
event_files += events/i386/core_i7/events
event_files += events/i386/core_i7/unit_masks
event_files += events/i386/nehalem/events
event_files += events/i386/nehalem/unit_masks
event_files += events/i386/westmere/events
event_files += events/i386/westmere/unit_masks
event_files += events/import/aliases
event_files += events/import/corrections
event_files += events/import/libpfm4
event_files += events/x86-64/common-ibs/events
event_files += events/x86-64/common-ibs/unit_masks
event_files += events/x86-64/common/events
event_files += events/x86-64/common/unit_masks
event_files += events/x86-64/family10/events
event_files += events/x86-64/family10/unit_masks
event_files += events/x86-64/family15h/events
event_files += events/x86-64/family15h/unit_masks
event_files += events/x86-64/generic/events
event_files += events/x86-64/generic/unit_masks
event_files += events/x86-64/ibs/events
event_files += events/x86-64/ibs/unit_masks
EXTRA_DIST += $(event_files)

# The vendor's lists come first, so that they win the processors that libpfm4 knows too.
event_sources = $(VENDOR_EVENTS)
if IMPORT_LIBPFM4
event_sources += libpfm4
endif
if IMPORT_EVENTS
event_importer = bin/opevents$(EXEEXT)
endif

events/files: $(event_files) $(event_importer) Makefile
	$(AM_V_GEN)$(MKDIR_P) events && $(remove_built_events) && \
	for file in $(event_files:events/%=%); do \
		$(MKDIR_P) "share/oprofile/`dirname $$file`" && \
		cp -f "$(srcdir)/events/$$file" "share/oprofile/$$file" && echo "$$file" || exit; \
	done >$@.tmp
if IMPORT_EVENTS
	$(AM_V_at)OPROFILE_EVENTS_DIR=share/oprofile \
		$(event_importer) import --output=share/oprofile $(event_sources) >>$@.tmp
endif
	$(AM_V_at)mv $@.tmp $@

# With $$root set: remove the listed files below it, and the folders that this leaves empty.
remove_events = test ! -f events/files || while read -r file; do \
		rm -f "$$root/$$file" || exit; \
		(cd "$$root" && rmdir -p "`dirname $$file`") 2>/dev/null || :; \
	done <events/files
remove_built_events = { root=share/oprofile; $(remove_events); }

all-local: events/files
install-data-local: install-events
uninstall-local: uninstall-events
clean-local: clean-events
.PHONY: install-events uninstall-events clean-events

install-events: events/files
	@while read -r file; do \
		dir="$(DESTDIR)$(datadir)/oprofile/`dirname $$file`"; \
		$(MKDIR_P) "$$dir" && $(INSTALL_DATA) "share/oprofile/$$file" "$$dir" || exit; \
	done <events/files

uninstall-events: events/files
	@root="$(DESTDIR)$(datadir)/oprofile"; $(remove_events)

clean-events:
	@$(remove_built_events)
	rm -f events/files events/files.tmp
