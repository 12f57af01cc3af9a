/* SPDX-License-Identifier: GPL-2.0 */
/* What the findings about a program's waits share. */
#ifndef ANALYSIS_FINDINGS_STALLS_H
#define ANALYSIS_FINDINGS_STALLS_H

#include "analysis/findings/findings.h"
#include "util/units.h"

#define REASON_BIT(reason) (1U << (reason))

/* What one program waited behind another, for some set of reasons. */
struct debt {
	const struct program *culprit; /* NULL if there is none */
	const struct blame_row *largest;
	uint64_t ns, reason_ns[REASONS];
	unsigned int processes; /* of the culprit */
};

/* Whether @ns out of @program's @call_ns, the longest stretch being @longest_ns, is worth a finding. */
bool is_significant(const struct program *program, uint64_t ns, uint64_t call_ns,
		    uint64_t longest_ns);
/* The program that @victim waited most behind, for any of @reasons; with @others, not itself. */
struct debt largest_debt(const struct program *victim, unsigned int reasons, bool others);
struct debt debt_to(const struct program *victim, const struct program *culprit,
		    unsigned int reasons);

/* "dd (/backup)", or "dd" in the root cgroup. */
struct program_label {
	char text[128];
};

struct program_label label_of(const struct program *program);

/* Adds a finding whose title is "VICTIM waited NS of its TOTAL in calls " and @what. */
__printf(4, 5) struct finding *finding_add_wait(const struct inquiry *inquiry, uint64_t ns,
						const struct debt *debt, const char *what, ...);
void finding_describe_longest(struct finding *finding, const struct longest_wait *longest);

#endif
