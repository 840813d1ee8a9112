## farside's module of the ch4 device. farside-add-to-mpich lists the sources in sources.mk.

AM_CPPFLAGS += -I$(top_srcdir)/src/mpid/ch4/farside/include

if BUILD_CH4_FARSIDE

noinst_LTLIBRARIES += src/mpid/ch4/farside/libglue.la
pmpi_convenience_libs += src/mpid/ch4/farside/libglue.la
external_libs += @farside_libs@

src_mpid_ch4_farside_libglue_la_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src/mpid/ch4/farside \
                                           @farside_cflags@ $(AM_CPPFLAGS)
src_mpid_ch4_farside_libglue_la_CFLAGS = $(AM_CFLAGS) $(VISIBILITY_CFLAGS) -fno-plt
include $(top_srcdir)/src/mpid/ch4/farside/sources.mk

endif BUILD_CH4_FARSIDE
