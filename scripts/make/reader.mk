# SPDX-License-Identifier: GPL-2.0
#
# How iotrace-reader is compiled, and with which of its optional libraries.

PKG_CONFIG ?= pkg-config
# Each record passes several switches, and a few comparisons measure faster than an indirect jump.
CFLAGS ?= -O2 -g -flto=auto -fno-jump-tables
DYGRAPHS_DIR ?= /usr/share/javascript/dygraphs

WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Wno-sign-compare \
	-Wmissing-prototypes -Wstrict-prototypes -Wundef

has_package = $(shell $(PKG_CONFIG) --exists $1 2>/dev/null && echo y)
has_header = $(shell $(CC) $(CPPFLAGS) -E -include $1 -x c /dev/null >/dev/null 2>&1 && echo y)

# Each is y or empty. `make HAVE_CAIRO=` does without one that is installed.
FEATURES := SMARTCOLS NCURSES CAIRO SODIUM LIBBPF LIBDW DYGRAPHS
PACKAGE_SMARTCOLS := smartcols
PACKAGE_NCURSES := ncursesw
PACKAGE_CAIRO := cairo
PACKAGE_SODIUM := libsodium
PACKAGE_LIBBPF := libbpf
PACKAGE_LIBDW := libdw
$(foreach f,$(FEATURES),$(if $(PACKAGE_$f),$(eval HAVE_$f := $(call has_package,$(PACKAGE_$f)))))
HAVE_DYGRAPHS := $(if $(wildcard $(DYGRAPHS_DIR)/dygraph*.js),y)

FOUND := $(foreach f,$(FEATURES),$(if $(HAVE_$f),$f))
FOUND_PACKAGES := $(strip $(foreach f,$(FOUND),$(PACKAGE_$f)))
package_flags = $(if $(FOUND_PACKAGES),$(shell $(PKG_CONFIG) $1 $(FOUND_PACKAGES)))

READER_CFLAGS := -std=gnu11 -Ireader -Imodule/uapi -D_GNU_SOURCE -pthread $(WARNINGS) \
	-DIOTRACE_VERSION='"$(IOTRACE_VERSION)"' $(FOUND:%=-DHAVE_%) \
	$(patsubst -I%,-isystem %,$(filter -I%,$(call package_flags,--cflags)))
READER_LIBS := -lmnl -lz -ldeflate -ljson-c $(call package_flags,--libs) -lm -pthread

# A fragment may add sources to READER_OMIT, words for the user to LEFT_OUT,
# flags to READER_CFLAGS, and files that compiling needs to READER_GENERATED.
READER_OMIT :=
LEFT_OUT :=
READER_GENERATED :=
include $(sort $(wildcard reader/*.mk))

sources_under = $(sort $(if $(wildcard $1),$(shell find $1 -name '*.c' ! -name '*.mod.c')))
READER_SOURCES := $(filter-out $(READER_OMIT),$(call sources_under,reader))
READER_OBJECTS := $(READER_SOURCES:%.c=$(BUILD)/obj/%.o)

# $(call remember,TEXT): a recipe that touches its target only when TEXT is new,
# so that other flags, or a source that is gone, rebuild what they must.
shell_quote = '$(subst ','\'',$1)'
remember = @mkdir -p $(@D); text=$(call shell_quote,$1); \
	[ "$$(cat $@ 2>/dev/null)" = "$$text" ] || printf '%s\n' "$$text" >$@

$(BUILD)/obj/flags: FORCE
	$(call remember,$(CC) $(READER_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))

$(BUILD)/obj/sources: FORCE
	$(call remember,$(READER_SOURCES))

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags | $(READER_GENERATED) reader-libraries
	$(call step,CC,$<)$(CC) $(READER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(READER): $(READER_OBJECTS) $(BUILD)/obj/sources
	$(call step,LD,$@)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(READER_OBJECTS) $(READER_LIBS)
	$(if $(strip $(LEFT_OUT)),@echo $(call shell_quote,Left out: $(strip $(LEFT_OUT))); \
		echo "'scripts/deps.sh build' installs the libraries for the rest.")

.PHONY: reader-libraries
reader-libraries:
	@test "$(foreach h,libmnl/libmnl.h zlib.h libdeflate.h json-c/json.h,$(call has_header,$h))" = \
			'y y y y' || { \
		echo "iotrace-reader needs a C compiler, libmnl, zlib, libdeflate and json-c: install gcc," \
			"libmnl-dev, zlib1g-dev, libdeflate-dev and libjson-c-dev," \
			"or run 'scripts/deps.sh build'." >&2; \
		exit 1; }

-include $(READER_OBJECTS:.o=.d)
