# SPDX-License-Identifier: GPL-2.0
#
# `make test-fleet`: see docs/fleet.md.

.PHONY: test-fleet
test-fleet:
	@scripts/tool.sh spark >/dev/null
	@$(MAKE) test-machine TESTS=fleet_test MACHINE_SUITES=selftests/fleet/fleet_test.sh
