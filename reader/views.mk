# SPDX-License-Identifier: GPL-2.0
#
# What plot, top and anonymize leave out when a library is missing.

ifndef HAVE_CAIRO
READER_OMIT += reader/cmd/plot.c reader/output/plot/plot.c reader/output/plot/offsets.c \
	reader/output/plot/canvas.c reader/output/plot/calls.c
LEFT_OUT += plot (libcairo2-dev)
endif

ifndef HAVE_NCURSES
READER_OMIT += reader/output/top/screen.c reader/output/top/view.c
LEFT_OUT += top's full screen (libncurses-dev)
endif

ifndef HAVE_SODIUM
READER_OMIT += reader/cmd/anonymize.c
LEFT_OUT += anonymize (libsodium-dev)
endif
