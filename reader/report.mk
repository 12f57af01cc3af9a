# SPDX-License-Identifier: GPL-2.0
#
# What report leaves out when a library is missing, and the files that its page embeds.

ifndef HAVE_SMARTCOLS
READER_OMIT += reader/cmd/report.c reader/output/report/text.c reader/cmd/diff.c \
	reader/output/diff/print.c
LEFT_OUT += report and diff (libsmartcols-dev)
endif

ifndef HAVE_DYGRAPHS
READER_OMIT += reader/output/report/html.c
LEFT_OUT += report --html (libjs-dygraphs)
else
REPORT_ASSETS := $(BUILD)/generated/report_assets.h
READER_GENERATED += $(REPORT_ASSETS)
READER_CFLAGS += -I$(dir $(REPORT_ASSETS))

# $(call embed,NAME,FILE): the file as a C string, less any link to a source map.
embed = echo 'static const unsigned char asset_$1[] = {'; \
	sed '/^\/[/*]. sourceMappingURL=/d' $2 | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'; echo '0 };';

$(REPORT_ASSETS): $(DYGRAPHS_DIR)/dygraph.min.js $(DYGRAPHS_DIR)/dygraph.min.css \
		reader/output/report/page.js reader/output/report/page.css \
		reader/output/report/calls.js reader/output/report/flames.js
	$(call step,GEN,$@){ $(call embed,dygraph_js,$(word 1,$^)) \
		$(call embed,dygraph_css,$(word 2,$^)) $(call embed,report_page_js,$(word 3,$^)) \
		$(call embed,report_page_css,$(word 4,$^)) \
		$(call embed,report_calls_js,$(word 5,$^)) $(call embed,report_flames_js,$(word 6,$^)) } >$@
endif
