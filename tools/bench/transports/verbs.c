// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* UD queue pairs, through the public libibverbs API alone. */
#include <sys/param.h>

#include "../ud.h"

#define GRH_SIZE ((int)sizeof(struct ibv_grh))
#define CACHE_LINE 64
/* Sends form groups of whole posts. The last of each is signalled, which frees its buffers. */
#define MIN_GROUP 32
#define GROUPS 4
#define REPOST_CHAIN 32
/* Where messages go when nobody is there to receive them. */
#define UNHEARD_QPN 0x100000

struct send_slot {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

struct receive_slot {
	struct ibv_recv_wr wr;
	struct ibv_sge sge;
};

/* Sending threads share these two, and open one after the other. */
static struct ibv_context *shared_context;
static int gid_index;

static __thread struct ibv_pd *pd;
static __thread struct ibv_qp *qps[MAX_QPS];

static __thread struct {
	struct ibv_cq *cq;
	const struct setup *setup;
	struct send_slot *slots;
	bool in_flight[GROUPS];
	int batch, group_size, group, used;
	int qp, qp_count, ah, ah_count, target, target_count;
	uint32_t targets[MAX_QPS];
	struct ibv_ah *ahs[MAX_AHS];
} tx;

static __thread struct {
	struct ibv_cq *cq;
	/* Several QPs draw on one pool of receives, as programs with many of them arrange. */
	struct ibv_srq *srq;
	struct receive_slot *slots;
	struct ibv_recv_wr *spent, **spent_tail;
	int batch, spent_count;
} rx;

static bool find_gid(struct ibv_context *context, union ibv_gid gid, int table_length)
{
	struct ibv_gid_entry entry;

	for (gid_index = 0; gid_index < table_length; gid_index++)
		if (!ibv_query_gid_ex(context, UD_PORT, gid_index, &entry, 0) &&
		    entry.gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    !memcmp(&entry.gid, &gid, sizeof(gid)))
			return true;
	return false;
}

static struct ibv_context *open_device(const struct setup *setup)
{
	struct ibv_device **devices = ud_devices();

	for (int i = 0; devices[i]; i++) {
		struct ibv_context *context =
			must_have(ibv_open_device(devices[i]), "open a device");
		struct ibv_port_attr port;

		must_verb(ibv_query_port(context, UD_PORT, &port), "query the port");
		if (find_gid(context, ud_gid_of(&setup->local), port.gid_tbl_len)) {
			if (setup->size > 128 << port.active_mtu)
				errx(1, "the port's MTU is %d; lower --size or raise the NIC's MTU",
				     128 << port.active_mtu);
			ibv_free_device_list(devices);
			return context;
		}
		ibv_close_device(context);
	}
	errx(1, "no RDMA device has this connection's address; `xroce load` its interface");
}

/* Registers @count buffers and describes the first. The others follow at the returned stride. */
static int register_buffers(int count, int length, struct ibv_sge *first)
{
	int stride = roundup(length, CACHE_LINE);
	struct ibv_mr *mr = ibv_reg_mr(pd, allocate(count, stride), (size_t)count * stride,
				       IBV_ACCESS_LOCAL_WRITE);

	must_have(mr, "register memory");
	*first = (struct ibv_sge){ (uintptr_t)mr->addr, length, mr->lkey };
	return stride;
}

static void prepare_sends(const struct setup *setup)
{
	int count = GROUPS * tx.group_size;
	struct ibv_sge sge;
	int stride = register_buffers(count, setup->size, &sge);

	tx.slots = allocate(count, sizeof(*tx.slots));
	for (int i = 0; i < count; i++, sge.addr += stride) {
		tx.slots[i].sge = sge;
		tx.slots[i].wr = (struct ibv_send_wr){
			.wr_id = i / tx.group_size,
			.next = (i + 1) % tx.batch ? &tx.slots[i + 1].wr : NULL,
			.sg_list = &tx.slots[i].sge,
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.send_flags = ((i + 1) % tx.group_size ? 0 : IBV_SEND_SIGNALED) |
				      (setup->size <= UD_INLINE ? IBV_SEND_INLINE : 0),
			.wr.ud.remote_qkey = UD_QKEY,
		};
	}
}

static void spend(struct receive_slot *slot)
{
	*rx.spent_tail = &slot->wr;
	rx.spent_tail = &slot->wr.next;
}

static void repost(void)
{
	struct ibv_recv_wr *bad;

	*rx.spent_tail = NULL;
	must_verb(rx.srq ? ibv_post_srq_recv(rx.srq, rx.spent, &bad)
			 : ibv_post_recv(qps[0], rx.spent, &bad),
		  "post receives");
	rx.spent_tail = &rx.spent;
	rx.spent_count = 0;
}

static void prepare_receives(const struct setup *setup)
{
	struct ibv_sge sge;
	int stride = register_buffers(setup->depth, GRH_SIZE + setup->size, &sge);

	rx.batch = receive_batch(setup);
	rx.slots = allocate(setup->depth, sizeof(*rx.slots));
	rx.spent_tail = &rx.spent;
	for (int i = 0; i < setup->depth; i++, sge.addr += stride) {
		struct receive_slot *slot = &rx.slots[i];

		slot->sge = sge;
		slot->wr = (struct ibv_recv_wr){ .wr_id = i, .sg_list = &slot->sge, .num_sge = 1 };
		spend(slot);
	}
	repost();
}

static json_t *verbs_open(const struct setup *setup)
{
	struct ibv_context *context = shared_context = shared_context ?: open_device(setup);
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = setup->depth, .max_sge = 1 } };
	json_t *numbers = json_array();

	tx.setup = setup;
	tx.batch = setup->batch;
	tx.group_size = roundup(MIN_GROUP, setup->batch);
	tx.qp_count = setup->qps;
	pd = must_have(ibv_alloc_pd(context), "allocate a PD");
	tx.cq = must_have(ibv_create_cq(context, GROUPS, NULL, NULL, 0), "create a CQ");
	rx.cq = must_have(ibv_create_cq(context, setup->depth, NULL, NULL, 0), "create a CQ");
	if (setup->qps > 1)
		rx.srq = must_have(ibv_create_srq(pd, &shared), "create an SRQ");
	for (int i = 0; i < setup->qps; i++) {
		qps[i] = ud_create_qp(pd, (struct ibv_qp_init_attr){
						  .send_cq = tx.cq,
						  .recv_cq = rx.cq,
						  .srq = rx.srq,
						  .cap.max_send_wr = GROUPS * tx.group_size,
						  .cap.max_recv_wr = rx.srq ? 0 : setup->depth,
					  });
		json_array_append_new(numbers, json_integer(qps[i]->qp_num));
	}
	prepare_sends(setup);
	prepare_receives(setup);
	return json_pack("{so}", "qps", numbers);
}

static void verbs_connect(const struct setup *setup, json_t *peer)
{
	json_t *numbers = json_object_get(peer, "qps");

	tx.target_count = setup->qps;
	for (int i = 0; i < setup->qps; i++)
		tx.targets[i] = peer ? json_integer_value(json_array_get(numbers, i)) : UNHEARD_QPN;
	tx.ah_count = MAX(setup->ahs, setup->hosts);
	for (int i = 0; i < tx.ah_count; i++) {
		union ip_address host = setup->serving ? setup->remote : host_in_turn(setup, i);

		tx.ahs[i] = ud_create_ah(pd, gid_index, ud_gid_of(&host), i);
	}
}

static void check_completion(const struct ibv_wc *wc)
{
	if (wc->status != IBV_WC_SUCCESS)
		errx(1, "a request failed: %s", ibv_wc_status_str(wc->status));
}

static void reap_sends(void)
{
	struct ibv_wc wcs[GROUPS];
	int count = must(ibv_poll_cq(tx.cq, GROUPS, wcs), "poll the send CQ");

	for (int i = 0; i < count; i++) {
		check_completion(&wcs[i]);
		tx.in_flight[wcs[i].wr_id] = false;
	}
}

static int next_in_turn(int index, int count)
{
	return index + 1 == count ? 0 : index + 1;
}

static void vary_sizes(struct send_slot *slots, uint64_t number)
{
	for (int i = 0; i < tx.batch; i++) {
		slots[i].sge.length = size_of(tx.setup, number + i);
		slots[i].wr.send_flags &= ~IBV_SEND_INLINE;
		if (slots[i].sge.length <= UD_INLINE)
			slots[i].wr.send_flags |= IBV_SEND_INLINE;
	}
}

/* The handle and the destination QP change with each message, the sending QP with each group. */
static void verbs_send(uint64_t number)
{
	struct send_slot *slots = &tx.slots[tx.group * tx.group_size + tx.used];
	int batch = tx.batch, ah = tx.ah, target = tx.target;
	struct ibv_send_wr *bad;

	while (tx.in_flight[tx.group])
		reap_sends();
	for (int i = 0; i < batch; i++) {
		write_number((void *)(uintptr_t)slots[i].sge.addr, number + i);
		slots[i].wr.wr.ud.ah = tx.ahs[ah];
		slots[i].wr.wr.ud.remote_qpn = tx.targets[target];
		ah = next_in_turn(ah, tx.ah_count);
		target = next_in_turn(target, tx.target_count);
	}
	if (tx.setup->sizes > 1)
		vary_sizes(slots, number);
	must_verb(ibv_post_send(qps[tx.qp], &slots->wr, &bad), "post sends");
	tx.ah = ah;
	tx.target = target;
	tx.used += batch;
	if (tx.used == tx.group_size) {
		tx.used = 0;
		tx.in_flight[tx.group] = true;
		tx.group = next_in_turn(tx.group, GROUPS);
		tx.qp = next_in_turn(tx.qp, tx.qp_count);
	}
}

static void verbs_receive(struct tally *tally)
{
	struct ibv_wc wcs[RECEIVE_BATCH];
	int count = must(ibv_poll_cq(rx.cq, rx.batch, wcs), "poll the receive CQ");

	for (int i = 0; i < count; i++) {
		struct receive_slot *slot = &rx.slots[wcs[i].wr_id];

		check_completion(&wcs[i]);
		tally_message(tally, (char *)(uintptr_t)slot->sge.addr + GRH_SIZE,
			      wcs[i].byte_len - GRH_SIZE);
		spend(slot);
	}
	rx.spent_count += count;
	if (rx.spent_count >= REPOST_CHAIN)
		repost();
}

const struct transport verbs_transport = { "verbs", verbs_open, verbs_connect, verbs_send,
					   verbs_receive };
