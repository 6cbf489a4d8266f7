# The event tables. Ours are copied to share/oprofile in the build tree, libpfm4's are written beside
# them, and the vendors' in its folder "vendor". Three files list them, for installing and removing.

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
event_files += events/import/bitmasks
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
event_files += events/x86-64/generic-zen/events
event_files += events/x86-64/generic-zen/unit_masks
event_files += events/x86-64/generic-zen4/events
event_files += events/x86-64/generic-zen4/unit_masks
event_files += events/x86-64/generic-zen5/events
event_files += events/x86-64/generic-zen5/unit_masks
event_files += events/x86-64/generic/events
event_files += events/x86-64/generic/unit_masks
event_files += events/x86-64/ibs/events
event_files += events/x86-64/ibs/unit_masks
EXTRA_DIST += $(event_files)

events/files: $(event_files) Makefile
	$(AM_V_GEN)$(MKDIR_P) events && root=share/oprofile lists=$@ && $(remove_events) && \
	for file in $(event_files:events/%=%); do \
		$(MKDIR_P) "share/oprofile/`dirname $$file`" && \
		cp -f "$(srcdir)/events/$$file" "share/oprofile/$$file" && echo "$$file" || exit; \
	done >$@.tmp && mv $@.tmp $@

if IMPORT_LIBPFM4
event_importer = bin/opevents$(EXEEXT)
endif

events/libpfm4-files: events/files $(event_importer)
	$(AM_V_GEN)root=share/oprofile lists=$@ && $(remove_events) && : >$@.tmp
if IMPORT_LIBPFM4
	$(AM_V_at)OPROFILE_EVENTS_DIR=share/oprofile \
		$(event_importer) import --output=share/oprofile libpfm4 >$@.tmp
endif
	$(AM_V_at)mv $@.tmp $@

# Unpacking Linux's tarball takes a while, so it is done once, not whenever the importer changes.
if VENDOR_TARBALL
vendor_lists = events/linux
unpacked_lists = events/linux
else
vendor_lists = $(VENDOR_EVENTS)
endif

# It changes only when configure finds other lists.
events/vendor-source: Makefile
	$(AM_V_at)$(MKDIR_P) events && { test -z '$(VENDOR_EVENTS)' || stat -c '%n %Y' '$(VENDOR_EVENTS)'; } >$@.tmp && \
	if cmp -s $@.tmp $@; then rm $@.tmp; else mv $@.tmp $@; fi

events/linux: events/vendor-source
	$(AM_V_GEN)rm -rf $@ $@.tmp && $(MKDIR_P) $@.tmp && \
	tar -xmf '$(VENDOR_EVENTS)' -C $@.tmp --no-same-owner --transform='s,.*pmu-events/arch/,,' \
		--wildcards '*pmu-events/arch/*/*' && mv $@.tmp $@

events/vendor-files: $(unpacked_lists) events/vendor-source $(event_files) $(bin_opevents_SOURCES) \
		| events/libpfm4-files bin/opevents$(EXEEXT)
	$(AM_V_GEN)root=share/oprofile lists=$@ && $(remove_events) && : >$@.tmp
if HAVE_VENDOR_EVENTS
	$(AM_V_at)bin/opevents import --output=share/oprofile/vendor '$(vendor_lists)' >$@.tmp
endif
	$(AM_V_at)$(SED) 's,^,vendor/,' $@.tmp >$@ && rm $@.tmp

# Remove the files that $$lists name below $$root, and the folders that this leaves empty.
remove_events = cat $$lists 2>/dev/null | while read -r file; do \
		rm -f "$$root/$$file" || exit; \
		(cd "$$root" && rmdir -p "$${file%/*}") 2>/dev/null || :; \
	done
event_lists = events/files events/libpfm4-files events/vendor-files

all-local: $(event_lists)
install-data-local: install-events
uninstall-local: uninstall-events
clean-local: clean-events
.PHONY: install-events uninstall-events clean-events

install-events: $(event_lists)
	@cat $(event_lists) | while read -r file; do \
		dir="$(DESTDIR)$(datadir)/oprofile/`dirname $$file`"; \
		$(MKDIR_P) "$$dir" && $(INSTALL_DATA) "share/oprofile/$$file" "$$dir" || exit; \
	done

uninstall-events: $(event_lists)
	@root="$(DESTDIR)$(datadir)/oprofile" lists='$(event_lists)'; $(remove_events)

clean-events:
	@root=share/oprofile lists='$(event_lists)'; $(remove_events)
	rm -rf $(event_lists) events/linux events/vendor-source events/*.tmp
