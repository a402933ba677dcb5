// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/device.h"
#include "api/query.h"
#include "core/port.h"
#include "os/clock.h"

#undef ibv_query_port

#define NO_VENDOR 0xffffff /* as Soft-RoCE */

/* The kinds of GID that ibv_query_gid_type(), private to rdma-core, tells apart. */
enum sysfs_gid_type {
	SYSFS_GID_IB_OR_ROCE_V1,
	SYSFS_GID_ROCE_V2,
};

int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index,
		       enum sysfs_gid_type *type);

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	if (!is_ours(context))
		return REAL(ibv_query_device)(context, attr);
	*attr = (struct ibv_device_attr){
		.fw_ver = XROCE_VERSION,
		.node_guid = port_guid(to_context(context)),
		.sys_image_guid = port_guid(to_context(context)),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = -(uint64_t)getpagesize(),
		.vendor_id = NO_VENDOR,
		.max_qp = XR_USER_QPS,
		.max_qp_wr = MAX_WR,
		.device_cap_flags = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
				    IBV_DEVICE_UD_AV_PORT_ENFORCE | IBV_DEVICE_CURR_QP_STATE_MOD |
				    IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_RC_RNR_NAK_GEN,
		.max_sge = MAX_SGE,
		.max_sge_rd = MAX_SGE,
		.max_cq = XR_CONTEXT_CQS,
		.max_cqe = MAX_CQE,
		.max_mr = MAX_MRS,
		.max_pd = MAX_PDS,
		.max_qp_rd_atom = MAX_READS,
		.max_res_rd_atom = MAX_READS * XR_USER_QPS,
		.max_qp_init_rd_atom = MAX_READS,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_mcast_grp = XR_USER_GROUPS,
		.max_mcast_qp_attach = XR_USER_GROUP_MEMBERS,
		.max_total_mcast_qp_attach = XR_USER_GROUPS * XR_USER_GROUP_MEMBERS,
		.max_ah = XR_USER_AHS,
		.max_srq = MAX_SRQS,
		.max_srq_wr = MAX_WR,
		.max_srq_sge = MAX_SGE,
		.max_pkeys = XR_MAX_PKEYS,
		.local_ca_ack_delay = SHORTEST_TIMEOUT,
		.phys_port_cnt = 1,
	};
	return 0;
}

/* Timestamps are nanoseconds of CLOCK_MONOTONIC. */
int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		    struct ibv_device_attr_ex *attr, size_t size)
{
	struct ibv_device_attr_ex whole = {
		.completion_timestamp_mask = UINT64_MAX,
		.hca_core_clock = SECOND / 1000, /* in kHz */
		.phys_port_cnt_ex = 1,
	};

	if ((input && input->comp_mask) || size < sizeof(whole.orig_attr))
		return EINVAL;
	ibv_query_device(context, &whole.orig_attr);
	whole.device_cap_flags_ex = whole.orig_attr.device_cap_flags;
	copy_sized(attr, size, &whole, sizeof(whole));
	return 0;
}

int query_clock(struct ibv_context *context UNUSED, struct ibv_values_ex *values)
{
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return EINVAL;
	/* As with hardware, tv_nsec holds the whole count of ticks. */
	values->raw_clock = (struct timespec){ .tv_nsec = now_ns() };
	return 0;
}

int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size)
{
	struct xr_port_info info;
	struct ibv_port_attr whole;

	if (port != XR_PORT_NUMBER)
		return fail(EINVAL);
	port_get(to_context(context), &info);
	port_describe(&info, &whole);
	copy_sized(attr, size, &whole, sizeof(whole));
	return 0;
}

/* Programs that call this symbol know the structure as it was before it gained flags. */
int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr)
{
	if (!is_ours(context))
		return REAL(ibv_query_port)(context, port, attr);
	return query_port(context, port, (struct ibv_port_attr *)attr,
			  offsetof(struct ibv_port_attr, flags));
}

static int query_gid(struct ibv_context *context, uint32_t port, uint32_t index,
		     struct ibv_gid_entry *entry)
{
	struct xr_port_info info;

	if (port != XR_PORT_NUMBER || index >= XR_MAX_GIDS)
		return EINVAL;
	port_get(to_context(context), &info);
	return port_describe_gid(&info, index, entry);
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	if (!is_ours(context))
		return REAL(_ibv_query_gid_ex)(context, port, index, entry, flags, entry_size);
	if (flags || entry_size < sizeof(*entry))
		return fail(EINVAL);
	return fail(query_gid(context, port, index, entry));
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
			     size_t max_entries, uint32_t flags, size_t entry_size)
{
	struct xr_port_info info;
	struct ibv_gid_entry entry;
	size_t count = 0;

	if (!is_ours(context))
		return REAL(_ibv_query_gid_table)(context, entries, max_entries, flags, entry_size);
	if (flags || entry_size < sizeof(entry))
		return -EINVAL;
	port_get(to_context(context), &info);
	for (uint32_t index = 0; index < XR_MAX_GIDS; index++) {
		if (port_describe_gid(&info, index, &entry))
			continue;
		if (count == max_entries)
			return -EINVAL;
		copy_sized((char *)entries + count++ * entry_size, entry_size, &entry,
			   sizeof(entry));
	}
	return count;
}

/* To the two older calls, a hole is a zero GID. */
int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	struct ibv_gid_entry entry;

	if (!is_ours(context))
		return REAL(ibv_query_gid)(context, port, index, gid);
	if (query_gid(context, port, index, &entry) == EINVAL)
		return fail_negative(EINVAL);
	*gid = entry.gid;
	return 0;
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index,
		       enum sysfs_gid_type *type)
{
	struct ibv_gid_entry entry;

	if (!is_ours(context))
		return REAL(ibv_query_gid_type)(context, port, index, type);
	if (query_gid(context, port, index, &entry) == EINVAL)
		return fail_negative(EINVAL);
	*type = entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? SYSFS_GID_ROCE_V2
						       : SYSFS_GID_IB_OR_ROCE_V1;
	return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	struct xr_port_info info;

	if (!is_ours(context))
		return REAL(ibv_query_pkey)(context, port, index, pkey);
	if (port != XR_PORT_NUMBER || index < 0 || index >= XR_MAX_PKEYS)
		return fail_negative(EINVAL);
	port_get(to_context(context), &info);
	*pkey = htobe16(info.pkeys[index]);
	return 0;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey)
{
	struct xr_port_info info;

	if (!is_ours(context))
		return REAL(ibv_get_pkey_index)(context, port, pkey);
	if (port != XR_PORT_NUMBER)
		return fail_negative(EINVAL);
	port_get(to_context(context), &info);
	for (int index = 0; index < XR_MAX_PKEYS; index++)
		if (pkey && info.pkeys[index] == be16toh(pkey))
			return index;
	return fail_negative(ENOENT);
}
