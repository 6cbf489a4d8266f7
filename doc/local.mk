dist_man_MANS += doc/man/opevents.1
