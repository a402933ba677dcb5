/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks of a NIC and its driver. */
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#include "doctor/doctor.h"
#include "net/dependants.h"
#include "port/drivers.h"
#include "port/receive_mode.h"
#include "quote.h"

#define NODE_TYPE_CHANNEL_ADAPTER '1' /* an iWARP adapter has another */

/* offload is one that the peer must have on, or NULL. */
static bool is_peer_with(struct nl_sock *netlink, const struct link *link, void *offload)
{
	return link_is(link, "veth") && (!offload || offload_is_on(netlink, link, offload));
}

static void set_on_peer(struct examination *exam, const struct link *veth, const char *setting)
{
	struct dependant peer;

	if (dependant_find(veth, is_peer_with, NULL, &peer))
		remedy(exam, "%sethtool -K %s %s", peer.enter, quote(peer.link.name).text, setting);
	else
		remedy(exam, "ethtool -K PEER %s # in the peer's namespace", setting);
}

static bool check_obstacles(struct examination *exam, const struct link *nic,
			    const struct xdp_setup *setup)
{
	struct obstacles obstacles;

	driver_find_obstacles(nic, setup, &obstacles);
	for (unsigned int i = 0; i < obstacles.count; i++) {
		finding(exam, "xdp", RESULT_WARN, "%s (%s) has no native XDP %s", nic->name,
			setup->hardware.driver, obstacles.at[i].cause);
		remedy(exam, "%s", obstacles.at[i].remedy);
	}
	return obstacles.count;
}

/* It receives best in tc, so only sending is in question. */
static void check_veth(struct examination *exam, const struct link *veth,
		       const struct xdp_setup *setup)
{
	if (setup->features & XDP_FEATURE_TRANSMIT) {
		finding(exam, "xdp", RESULT_OK, "%s (veth) can send natively", veth->name);
		return;
	}
	finding(exam, "xdp", RESULT_WARN, "%s sends natively only once its peer has GRO or XDP",
		veth->name);
	set_on_peer(exam, veth, "gro on");
}

static void check_xdp(struct examination *exam, const struct link *nic,
		      const struct xdp_setup *setup)
{
	const char *driver = setup->hardware.driver;

	/* Some drivers list no XDP at all while a setting stands in its way. */
	if (!nic->native_xdp && check_obstacles(exam, nic, setup))
		return;
	if (!setup->features_listed) {
		finding(exam, "xdp", RESULT_OK,
			"before Linux 6.3 drivers do not list their abilities; load tries those of "
			"%s",
			driver);
	} else if (!(setup->features & XDP_FEATURE_BASIC)) {
		finding(exam, "xdp", RESULT_WARN,
			"%s (%s) has no native XDP, so it receives in tc and sends on the generic "
			"path",
			nic->name, driver);
	} else if (link_is(nic, "veth")) {
		check_veth(exam, nic, setup);
	} else if (setup->features & XDP_FEATURE_TRANSMIT) {
		finding(exam, "xdp", RESULT_OK, "%s (%s) can receive and send natively", nic->name,
			driver);
	} else {
		/* Most drivers make their XDP transmit rings when a program is attached. */
		finding(exam, "xdp", nic->native_xdp ? RESULT_WARN : RESULT_OK,
			"%s (%s) can receive natively, and %s send so", nic->name, driver,
			nic->native_xdp ? "cannot" : "once loaded may");
	}
}

static void check_vlan_offload(struct examination *exam, const struct link *nic,
			       const struct link_hardware *hardware, enum vlans vlans)
{
	struct dependant peer;

	if (vlans == VLANS_NONE) {
		finding(exam, "vlan", RESULT_OK, "no VLAN lies above %s", nic->name);
	} else if (tc_takes_vlans(exam->mode, vlans == VLANS_STRICT)) {
		finding(exam, "vlan", RESULT_OK, "tc on %s sees VLAN tags, stripped or not",
			nic->name);
	} else if (vlans == VLANS_LOOSE && vlan_tags_are_hidden(exam->netlink, nic)) {
		finding(exam, "vlan", RESULT_WARN,
			"%s strips VLAN tags, so a frame of any VLAN is taken for a VLAN's address",
			nic->name);
		remedy(exam,
		       "ethtool -K %s rxvlan off # or, to take none of them, load with "
		       "--strict-vlans",
		       quote(nic->name).text);
	} else if (vlan_tags_are_hidden(exam->netlink, nic)) {
		finding(exam, "vlan", RESULT_FAIL,
			"%s strips VLAN tags before XDP sees them, so the VLANs' addresses receive "
			"nothing",
			nic->name);
		remedy(exam, "ethtool -K %s rxvlan off", quote(nic->name).text);
	} else if (link_is(nic, "veth") &&
		   dependant_find(nic, is_peer_with, "tx-vlan-hw-insert", &peer)) {
		finding(exam, "vlan", RESULT_WARN,
			"XDP on %s does not see the tags that its peer's kernel adds, so such "
			"frames are %s",
			nic->name,
			vlans == VLANS_LOOSE && hardware->strips_vlan_tags
				? "taken for any VLAN's address"
				: "missed");
		set_on_peer(exam, nic, "txvlan off");
	} else {
		finding(exam, "vlan", RESULT_OK, "%s leaves VLAN tags in the frame", nic->name);
	}
}

static void check_queues(struct examination *exam, const struct link *nic,
			 const struct xdp_setup *setup)
{
	const struct link_hardware *hardware = &setup->hardware;
	unsigned int queues = hardware->queues ?: 1;
	long cpus = sysconf(_SC_NPROCESSORS_CONF);

	if (driver_lacks_queues(hardware, cpus)) {
		finding(exam, "queues", RESULT_WARN,
			"%s has %u for %ld CPUs, and %s sends natively only with one for each",
			nic->name, hardware->queues, cpus, hardware->driver);
		if (setup->max_queues >= cpus)
			remedy(exam, "ethtool -L %s combined %ld", quote(nic->name).text, cpus);
	} else {
		finding(exam, "queues", RESULT_OK, "%s receives on %u, so on up to %ld of %ld CPUs",
			nic->name, queues, XR_MIN((long)queues, cpus), cpus);
	}
}

static bool is_channel_adapter(const char *node_type_path)
{
	FILE *file = fopen(node_type_path, "re");
	bool is = file && fgetc(file) == NODE_TYPE_CHANNEL_ADAPTER;

	if (file)
		fclose(file);
	return is;
}

/* Whether an RDMA adapter shares the NIC's function, whose folder in sysfs this is. */
static bool has_roce_engine(const char *function)
{
	char pattern[PATH_MAX + 32];
	bool found = false;
	glob_t adapters;

	snprintf(pattern, sizeof(pattern), "%s/infiniband/*/node_type", function);
	if (glob(pattern, 0, NULL, &adapters))
		return false;
	for (size_t i = 0; i < adapters.gl_pathc; i++)
		found |= is_channel_adapter(adapters.gl_pathv[i]);
	globfree(&adapters);
	return found;
}

static void switch_engine_off(struct examination *exam, const char *driver, const char *address)
{
	const char *module = driver_named(driver)->roce_module;

	if (module) {
		remedy(exam, "modprobe -r %s", module);
		return;
	}
	remedy(exam,
	       "devlink dev param set pci/%s name enable_roce value false cmode driverinit && "
	       "devlink dev reload pci/%s # resets the link",
	       address, address);
}

static void check_roce_engine(struct examination *exam, const struct link *nic, const char *driver)
{
	char link[PATH_MAX], function[PATH_MAX];

	snprintf(link, sizeof(link), "/sys/class/net/%s/device", nic->name);
	if (!realpath(link, function) || !has_roce_engine(function)) {
		finding(exam, "roce_engine", RESULT_OK, "%s has none of its own switched on",
			nic->name);
		return;
	}
	finding(exam, "roce_engine", RESULT_FAIL,
		"the adapter's own takes RoCE packets before xroce on %s sees them", nic->name);
	switch_engine_off(exam, driver, strrchr(function, '/') + 1);
}

void examine_hardware(struct examination *exam, const struct link *nic, enum vlans vlans)
{
	struct xdp_setup setup;

	xdp_setup_get(exam->netlink, nic, &setup);
	check_xdp(exam, nic, &setup);
	check_vlan_offload(exam, nic, &setup.hardware, vlans);
	check_queues(exam, nic, &setup);
	check_roce_engine(exam, nic, setup.hardware.driver);
}
