// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Verbs that xroce lacks. The exported ones must be caught, since libibverbs would look for its
 * private structures around our objects; the others are here to say why they fail.
 */
#include "api/device.h"
#include "api/unsupported.h"
#include "os/log.h"

struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t handle)
{
	if (!is_ours(context))
		return REAL(ibv_import_pd)(context, handle);
	return fail_null(unsupported("importing a protection domain"));
}

void ibv_unimport_pd(struct ibv_pd *pd)
{
	if (!is_ours(pd->context))
		REAL(ibv_unimport_pd)(pd);
}

struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	if (!is_ours(pd->context))
		return REAL(ibv_import_mr)(pd, handle);
	return fail_null(unsupported("importing a memory region"));
}

void ibv_unimport_mr(struct ibv_mr *mr)
{
	if (!is_ours(mr->context))
		REAL(ibv_unimport_mr)(mr);
}

struct ibv_dm *ibv_import_dm(struct ibv_context *context, uint32_t handle)
{
	if (!is_ours(context))
		return REAL(ibv_import_dm)(context, handle);
	return fail_null(unsupported("importing device memory"));
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	if (!is_ours(pd->context))
		return REAL(ibv_reg_dmabuf_mr)(pd, offset, length, iova, fd, access);
	return fail_null(unsupported("dma-buf memory regions"));
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *address, size_t length,
		 int access)
{
	if (!is_ours(mr->context))
		return REAL(ibv_rereg_mr)(mr, flags, pd, address, length, access);
	errno = unsupported("changing a memory region");
	return IBV_REREG_MR_ERR_INPUT;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	if (!is_ours(qp->context))
		return REAL(ibv_set_ece)(qp, ece);
	return fail(unsupported("setting connection options (ECE)"));
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	if (!is_ours(qp->context))
		return REAL(ibv_query_ece)(qp, ece);
	return fail(unsupported("querying connection options (ECE)"));
}

/* memcpy() promises no order. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags)
{
	return is_ours(qp->context) ? 0 : REAL(ibv_query_qp_data_in_order)(qp, opcode, flags);
}

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
				uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
	if (!is_ours(context))
		return REAL(ibv_resolve_eth_l2_from_gid)(context, attr, eth_mac, vid);
	return -fail(unsupported("resolving a MAC address outside ibv_create_ah()"));
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd UNUSED, enum ibv_mw_type type UNUSED)
{
	return fail_null(unsupported("memory windows"));
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context UNUSED,
				  struct ibv_xrcd_init_attr *attr UNUSED)
{
	return fail_null(unsupported("XRC domains"));
}

/* verbs.h turns a request for a basic one into ibv_create_srq(). */
static struct ibv_srq *create_srq_ex(struct ibv_context *context UNUSED,
				     struct ibv_srq_init_attr_ex *attr UNUSED)
{
	return fail_null(unsupported("XRC and tag matching receive queues"));
}

static struct ibv_flow *create_flow(struct ibv_qp *qp UNUSED, struct ibv_flow_attr *attr UNUSED)
{
	return fail_null(unsupported("flow steering"));
}

static struct ibv_wq *create_wq(struct ibv_context *context UNUSED,
				struct ibv_wq_init_attr *attr UNUSED)
{
	return fail_null(unsupported("work queues"));
}

/*
 * A verb that we have never heard of goes to libibverbs, which calls through a context's private
 * table. A context that no provider has filled in has a table in which every entry refuses in the
 * way that suits its type, so ours borrow that.
 */
static struct verbs_ex_private *refusals;

static void find_refusals(void)
{
	void *(*allocate)(struct ibv_device * device, int fd, size_t size, void *offset,
			  uint32_t driver) = optional_real_symbol("_verbs_init_and_alloc_context");
	/* Kept, and larger than any release's. It grows at the front, so the rest is searched for.
	 */
	static void **volatile blank;
	const size_t words = 1024;
	struct ibv_device *device = device_by_number(0);

	blank = allocate ? allocate(device, -1, words * sizeof(*blank), NULL, 0) : NULL;
	for (size_t i = 0; blank && !refusals && i < words; i++)
		if (blank[i] == device)
			refusals =
				container_of(&blank[i], struct verbs_context, context.device)->priv;
}

void refuse_unsupported(struct verbs_context *verbs)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_refusals);
	verbs->priv = refusals;
	verbs->context.ops.alloc_mw = alloc_mw;
	verbs->open_xrcd = open_xrcd;
	verbs->create_srq_ex = create_srq_ex;
	verbs->ibv_create_flow = create_flow;
	verbs->create_wq = create_wq;
}
