/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether the port sends trains, and who cuts them into frames. */
#include "doctor/doctor.h"
#include "net/segmentation.h"
#include "net/xdp_setup.h"
#include "quote.h"
#include "report/value.h"

static const char *const fates[] = {
	[SEGMENTATION_NONE] = "it passes them on whole",
	[SEGMENTATION_HARDWARE] = "its hardware cuts them into frames; prove a path with "
				  "`xroce ping --train`",
	[SEGMENTATION_SOFTWARE] = "the kernel cuts them into frames, not its hardware",
};

void examine_trains(struct examination *exam, const struct link *nic, const json_t *status)
{
	const enum segmentation segmentation = link_segmentation(exam->netlink, nic);
	const bool mendable = segmentation == SEGMENTATION_SOFTWARE &&
			      offload_can_be_turned_on(exam->netlink, nic, SEGMENTATION_OFFLOAD);
	const enum result result = mendable ? RESULT_WARN : RESULT_OK;

	if (!status)
		finding(exam, "trains", result, "if %s sends trains, %s", nic->name,
			fates[segmentation]);
	else if (json_is_true(json_object_get(status, "trains")))
		finding(exam, "trains", result, "%s sends trains, and %s", nic->name,
			fates[segmentation]);
	else
		finding(exam, "trains", RESULT_WARN, "%s sends no trains: %s", nic->name,
			*row_text(status, "no_trains_reason") ? row_text(status, "no_trains_reason")
							      : "its service does not say why");
	if (mendable)
		remedy(exam, "ethtool -K %s " SEGMENTATION_OFFLOAD " on", quote(nic->name).text);
}
