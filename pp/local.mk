bin_PROGRAMS += bin/opreport
bin_opreport_SOURCES = pp/opreport.c pp/opreport-options.c pp/opreport-options.h
bin_opreport_LDADD = $(LIBPP)
