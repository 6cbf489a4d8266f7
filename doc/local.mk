dist_man_MANS += doc/man/opevents.1
dist_doc_DATA += doc/names.md
dist_doc_DATA += doc/format.md
dist_doc_DATA += doc/reports.md
dist_man_MANS += doc/man/opreport.1
dist_man_MANS += doc/man/opannotate.1
dist_man_MANS += doc/man/opgprof.1
dist_doc_DATA += doc/symbols.md
