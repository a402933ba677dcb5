/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks of the interface that xroce is, or would be, loaded on. */
#include <xroce/wire/headers.h>

#include "doctor/doctor.h"
#include "port/drivers.h"
#include "port/receive_mode.h"
#include "quote.h"
#include "report/value.h"

#define LEAST_MTU (256 + XR_HEADER_ALLOWANCE)
#define FULL_MTU (XR_MAX_PAYLOAD + XR_HEADER_ALLOWANCE)
#define USUAL_MTU 1500

static void check_link(struct examination *exam, const struct link *nic)
{
	if (!nic->up) {
		finding(exam, "link", RESULT_FAIL, "%s is down", nic->name);
		remedy(exam, "ip link set %s up", quote(nic->name).text);
	} else if (!nic->carrier) {
		finding(exam, "link", RESULT_FAIL, "%s has no carrier", nic->name);
		remedy(exam, "ethtool %s # check the cable and the far end", quote(nic->name).text);
	} else {
		finding(exam, "link", RESULT_OK, "%s is up", nic->name);
	}
}

static void check_mtu(struct examination *exam, const struct link *nic)
{
	unsigned int payload = xr_roce_mtu(nic->mtu);
	struct xdp_setup setup;

	xdp_setup_get(exam->netlink, nic, &setup);
	if (!payload) {
		finding(exam, "mtu", RESULT_FAIL, "MTU %u is below the %u that RoCE needs",
			nic->mtu, LEAST_MTU);
		remedy(exam, "ip link set %s mtu %u", quote(nic->name).text, USUAL_MTU);
	} else if (payload < XR_MAX_PAYLOAD) {
		finding(exam, "mtu", RESULT_OK,
			"MTU %u carries packets of %u bytes; %u would carry %u%s", nic->mtu,
			payload, FULL_MTU, XR_MAX_PAYLOAD,
			driver_max_mtu(&setup) ? ", but not natively" : "");
	} else {
		finding(exam, "mtu", RESULT_OK, "MTU %u carries packets of %u bytes", nic->mtu,
			payload);
	}
}

static void check_device(struct examination *exam, const struct link *nic, const json_t *status)
{
	const char *device = row_text(status, "device");
	const char *reason = row_text(status, "send_mode_reason");

	if (!status) {
		finding(exam, "device", RESULT_OK, "none is loaded yet");
	} else if (exam->silent_service) {
		finding(exam, "device", RESULT_FAIL, "the service of %s does not answer", device);
		remedy(exam, "kill -CONT %d # or end it, and load again", exam->silent_service);
	} else if (!row_number(status, "service_pid")) {
		finding(exam, "device", RESULT_FAIL, "the service of %s is down", device);
		remedy(exam, "xroce load %s", quote(nic->name).text);
	} else if (*reason && !json_is_true(json_object_get(status, "trains"))) {
		finding(exam, "device", RESULT_WARN, "%s sends by the slower generic path: %s",
			device, reason);
	} else {
		finding(exam, "device", RESULT_OK, "%s receives in %s mode and sends in %s mode",
			device, row_text(status, "receive_mode"), row_text(status, "send_mode"));
	}
}

static bool is_vlan_on(const struct link *link, const struct link *nic)
{
	return link_is(link, "vlan") && link->lower == nic->ifindex &&
	       link->lower_namespace == THIS_NAMESPACE;
}

static void check_nics(struct examination *exam, const struct link *nic, bool strict_vlans)
{
	struct link_hardware hardware;
	enum vlans vlans = VLANS_NONE;
	bool bond = link_is(nic, "bond");

	FOR_EACH_LINK(link, &exam->links)
		if (is_vlan_on(link, nic))
			vlans = strict_vlans ? VLANS_STRICT : VLANS_LOOSE;
	if (!bond)
		examine_hardware(exam, nic, vlans);
	link_get_hardware(exam->netlink, nic, &hardware);
	if (!bond && !(driver_named(hardware.driver)->demands & DEMANDS_THOSE_OF_ITS_VF))
		return;
	FOR_EACH_LINK(link, &exam->links)
		if (link->master == nic->ifindex)
			examine_hardware(exam, link, vlans);
}

static enum xr_mode expected_mode(struct examination *exam, const struct link *nic,
				  const json_t *status)
{
	__u64 features;

	for (enum xr_mode mode = XR_MODE_NATIVE; mode <= XR_MODE_TC; mode++)
		if (!strcmp(row_text(status, "receive_mode"), mode_name(mode)))
			return mode;
	if (link_prefers_tc(exam->netlink, nic) ||
	    (xdp_features_get(nic->ifindex, &features) && !(features & XDP_FEATURE_BASIC)))
		return XR_MODE_TC;
	return XR_MODE_NATIVE;
}

void examine_interface(struct examination *exam, const struct link *nic, const json_t *status)
{
	if (!nic->ethernet) {
		finding(exam, "link", RESULT_FAIL, "%s is not Ethernet", nic->name);
		remedy(exam, "xroce load --infiniband --lid 1 # for traffic within this host");
		return;
	}
	exam->mode = expected_mode(exam, nic, status);
	check_link(exam, nic);
	check_mtu(exam, nic);
	check_nics(exam, nic, json_is_true(json_object_get(status, "strict_vlans")));
	examine_addresses(exam, nic, json_is_true(json_object_get(status, "roce_v1")));
	examine_firewall(exam, nic);
	examine_receiving(exam, nic, status);
	examine_trains(exam, nic, status);
	check_device(exam, nic, status);
}
