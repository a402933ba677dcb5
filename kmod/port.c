// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A device's ports, GID tables and P_Key tables as records. Every index is stated, the empty ones
 * too, so the module remembers nothing and each export corrects whatever came before.
 */
#include "xroce.h"

static void export_tables(struct xr_subscriber *to, struct ib_device *ib, u32 port, bool present)
{
	const struct ib_port_immutable *sizes = ib_port_immutable_read(ib, port);
	struct xr_rdma_key key = { .device = ib->index, .port = port };

	for (key.index = 0; key.index < sizes->gid_tbl_len; key.index++) {
		struct xr_gid_entry gid;
		bool valid = present && !xr_gid_get(ib, port, key.index, to->net, &gid);

		xr_emit(to, XR_RECORD_GID, key, valid ? &gid : NULL, sizeof(gid));
	}
	for (key.index = 0; key.index < sizes->pkey_tbl_len; key.index++) {
		u16 pkey;
		bool valid =
			present && !ib_get_cached_pkey(ib, port, key.index, &pkey) && pkey & 0x7fff;

		xr_emit(to, XR_RECORD_PKEY, key, valid ? &pkey : NULL, sizeof(pkey));
	}
}

static int read_port(struct ib_device *ib, u32 number, const struct net *net,
		     struct xr_rdma_port *port)
{
	struct xr_gid_entry default_gid;
	struct ib_port_attr attr;
	int err = ib_query_port(ib, number, &attr);

	if (err)
		return err;
	*port = (struct xr_rdma_port){
		.state = attr.state,
		.mtu = max(ib_mtu_enum_to_int(attr.active_mtu), 0),
		.lid = attr.lid,
		.lmc = attr.lmc,
		.gid_table_size = attr.gid_tbl_len,
		.pkey_table_size = attr.pkey_tbl_len,
	};
	strscpy_pad(port->device_name, ib->name, sizeof(port->device_name));
	if (rdma_protocol_roce(ib, number) && !xr_gid_get(ib, number, 0, net, &default_gid))
		port->ifindex = default_gid.ifindex;
	return 0;
}

/* A port appears after its tables and leaves before them: while it is there, they are whole. */
void xr_ports_export(struct xr_subscriber *to, struct ib_device *ib, bool present)
{
	struct xr_rdma_key key = { .device = ib->index };
	struct xr_rdma_port port;

	if (!rdma_dev_access_netns(ib, to->net))
		return;
	rdma_for_each_port(ib, key.port) {
		if (!present)
			xr_emit(to, XR_RECORD_PORT, key, NULL, 0);
		export_tables(to, ib, key.port, present);
		if (present && !read_port(ib, key.port, to->net, &port))
			xr_emit(to, XR_RECORD_PORT, key, &port, sizeof(port));
	}
}
