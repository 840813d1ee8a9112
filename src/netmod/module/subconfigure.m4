[#] start of __file__
dnl MPICH_SUBCFG_AFTER=src/mpid/ch4

AC_DEFUN([PAC_SUBCFG_PREREQ_]PAC_SUBCFG_AUTO_SUFFIX,[
    AC_ARG_WITH([farside],
                [AS_HELP_STRING([--with-farside@<:@=PREFIX@:>@],
                                [Serve the windows of ch4 with farside, which pkg-config finds])],
                [], [with_farside=no])
    AM_CONDITIONAL([BUILD_CH4_FARSIDE], [test "$with_farside" != no])
])dnl

AC_DEFUN([PAC_SUBCFG_BODY_]PAC_SUBCFG_AUTO_SUFFIX,[
AM_COND_IF([BUILD_CH4_FARSIDE],[
    AM_COND_IF([BUILD_CH4], [], [AC_MSG_ERROR([--with-farside needs the ch4 device])])
    if test "$enable_mpi_abi" = yes ; then
        AC_MSG_ERROR([--with-farside does not go with --enable-mpi-abi; preload libfarside-abi.so])
    fi
    farside_path=$PKG_CONFIG_PATH
    if test "$with_farside" != yes ; then
        for farside_folder in "$with_farside"/lib*/pkgconfig "$with_farside"/lib/*/pkgconfig ; do
            farside_path=$farside_folder:$farside_path
        done
    fi
    farside_cflags=`PKG_CONFIG_PATH=$farside_path pkg-config --cflags farside` ||
        AC_MSG_ERROR([pkg-config does not find farside; give its prefix to --with-farside])
    dnl The archive, with its symbols hidden, so that a program may link another farside.
    farside_libs=`PKG_CONFIG_PATH=$farside_path pkg-config --static --libs farside |
                  sed 's/-lfarside/-Wl,-l:libfarside.a,--exclude-libs,libfarside.a/'`
    AC_DEFINE([HAVE_CH4_FARSIDE], [1], [Define if farside serves the windows of ch4])
])
AC_SUBST([farside_cflags])
AC_SUBST([farside_libs])
])dnl

[#] end of __file__
