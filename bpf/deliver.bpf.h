/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Delivery to a queue pair, for the wire and loopback alike: admit() a message, claim room for it,
 * publish() it and notify(). The steps are apart so that loopback can do all of a batch's atomic
 * operations first; each would otherwise wait for the stores before it to reach the reader's cache.
 */
#ifndef XROCE_BPF_DELIVER_H
#define XROCE_BPF_DELIVER_H

#include "copy.bpf.h"
#include "ethernet.bpf.h"
#include "ring.bpf.h"

/* With fewer credits left than this, a corrupt packet could take the last from a good one. */
#define SCARCE_CREDITS 16

struct datagram {
	struct xr_slot slot; /* all but the sequence; qpn is the destination */
	__u32 qkey;
	__u16 pkey;
	__u8 service; /* enum xr_service */
	/* What follows the IP header or GRH. In a train, the UDP header is not next to the rest. */
	__u64 first_word;
	__u32 rest_offset;
};

/* Messages that have each taken a credit of a UD QP, or packets from a connected one's peer. */
struct admission {
	__u16 offered; /* those beyond count are dropped */
	__u16 count;
	__u32 context;
	__u16 receive_queue;
	__u16 receive_cq;
	bool connected;
};

PER_CPU(xr_group_copy, struct xr_group);

/* A copy: the kernel reuses a replaced hash element at once, and delivery takes a while. */
XR_INLINE const struct xr_group *find_group(const union xr_gid *gid)
{
	struct xr_group *copy = element_at(&xr_group_copy, 0);
	const struct xr_group *group = bpf_map_lookup_elem(&xr_groups, gid);

	if (!copy || !group)
		return NULL;
	copy_words(copy, group, sizeof(*copy));
	return copy;
}

/* Global, so that the verifier does not follow each of the loop's ways out through delivery. */
__noinline int pkey_in_table(const struct xr_port *port, __u16 pkey)
{
	for (int i = 0; port && i < XR_MAX_PKEYS; i++)
		if (xr_pkey_match(pkey, port->pkeys[i]))
			return true;
	return false;
}

/* An InfiniBand adapter's loopback checks against the whole table. */
XR_INLINE bool pkey_admitted(const struct xr_port *port, const struct xr_qp *qp, __u16 pkey)
{
	return xr_pkey_match(pkey, qp->pkey) ||
	       (port->config.infiniband && pkey_in_table(port, pkey));
}

/* Global, so that the verifier walks it once. */
__noinline int is_from_peer(const struct xr_port *port, const struct xr_connection *connection,
			    const struct xr_slot *slot)
{
	const struct iphdr *ipv4;
	const struct xr_ah *path;

	if (!port || !connection || !slot || !connection->is_made)
		return false;
	path = element_at(&xr_ahs, connection->ah);
	/* Only loopback tells the sending QP, and a peer on this port never comes by the wire. */
	if (slot->flags & XR_HAS_CRC ? !path || path->route == XR_ROUTE_LOOPBACK
				     : slot->source_qpn != connection->peer_qpn)
		return false;
	if (port->config.infiniband)
		return true;
	if (slot->grh.version_class_flow)
		return xr_gid_equal(&slot->grh.sgid, &connection->peer) &&
		       xr_gid_equal(&slot->grh.dgid, &connection->local);
	ipv4 = (const void *)&slot->grh + XR_GRH_IPV4_OFFSET;
	return xr_gid_is_ipv4(&connection->peer) && ipv4->saddr == connection->peer.word[3] &&
	       ipv4->daddr == connection->local.word[3];
}

XR_INLINE enum xr_drop check_datagram(const struct xr_port *port, const struct xr_qp *qp,
				      const struct datagram *datagram)
{
	if (datagram->service != xr_service_of(qp->type) &&
	    (datagram->service != XR_SERVICE_CNP || qp->type == XR_QP_UD))
		return XR_DROP_bad_opcode;
	if (!xr_qp_state_receives(qp->state))
		return XR_DROP_qp_state;
	if (!pkey_admitted(port, qp, datagram->pkey))
		return XR_DROP_bad_pkey;
	if (datagram->slot.flags & XR_CONNECTED)
		return is_from_peer(port, &qp->connection, &datagram->slot) ? XR_NO_DROP
									    : XR_DROP_wrong_peer;
	return datagram->qkey == qp->qkey ? XR_NO_DROP : XR_DROP_bad_qkey;
}

/* Of the first message. Global, so that the verifier walks it once. */
__noinline int is_intact(frame_t *frame, const struct datagram *datagram)
{
	const __u32 grh = sizeof(struct xr_grh), rest = grh + sizeof(datagram->first_word);
	struct packet_copy *copy = element_at(&xr_packet_copy, 0);
	enum xr_framing framing;
	__u32 start, end;

	if (!copy || !datagram)
		return false;
	framing = datagram->slot.framing;
	start = grh - xr_network_header_length(framing);
	end = grh + xr_slot_bytes(&datagram->slot);
	if (!load_up_to(frame, datagram->rest_offset, &copy->record.packet[rest], end - rest,
			COPY_CAPACITY - rest))
		return false;
	copy_words(copy->record.packet, &datagram->slot.grh, grh);
	*(xr_word_t *)&copy->record.packet[grh] = datagram->first_word;
	xr_icrc_mask(&copy->record.packet[start], framing);
	return crc_of_copy(copy, XR_ICRC_SEED, start, end - start) == XR_ICRC_RESIDUE;
}

XR_INLINE struct xr_credits *credits_of(struct xr_send_ring *shared,
					const struct admission *admission)
{
	return &shared->credits[admission->receive_queue % XR_CONTEXT_RECEIVE_QUEUES];
}

XR_INLINE __u32 granted_now(struct xr_send_ring *shared, const struct admission *admission)
{
	return XR_READ_ONCE(shared->granted[admission->receive_queue % XR_CONTEXT_RECEIVE_QUEUES]);
}

XR_INLINE __u32 *armed_word(struct xr_send_ring *shared, const struct admission *admission)
{
	if (admission->connected)
		return &shared->connections_armed;
	return &shared->armed[admission->receive_cq % XR_CONTEXT_CQS];
}

XR_INLINE bool wakes(__u32 armed, const struct xr_slot *slot)
{
	return armed && ((armed & XR_ARMED_ANY) || (slot->flags & XR_SOLICITED));
}

/*
 * Lowers admission->count to the credits that there are. Of a train it may take fewer than are
 * offered and leave the rest for another call.
 */
XR_INLINE enum xr_drop take_credits(const struct xr_port *port, struct xr_send_ring *shared,
				    const struct datagram *datagram, frame_t *frame,
				    struct admission *admission)
{
	struct xr_credits *credits = credits_of(shared, admission);
	__u32 granted = XR_READ_ONCE(credits->granted_seen), taken;
	__s32 wanted = admission->offered, left = granted - XR_READ_ONCE(credits->taken);

	if (left < SCARCE_CREDITS + wanted) {
		granted = granted_now(shared, admission);
		XR_WRITE_ONCE(credits->granted_seen, granted);
		left = granted - XR_READ_ONCE(credits->taken);
		if (left <= 0)
			return XR_DROP_no_receive;
	}

	/*
	 * The library checks the ICRC many times faster, but later. Check here when that would be
	 * too late: the packet would take a last credit, wake a sleeper, or be captured as good.
	 */
	if (frame &&
	    (left < SCARCE_CREDITS ||
	     wakes(XR_READ_ONCE(*armed_word(shared, admission)), &datagram->slot) ||
	     port->capturing) &&
	    !is_intact(frame, datagram)) {
		admission->offered = 1;
		return XR_DROP_bad_icrc;
	}
	if (frame && wanted > 1) {
		wanted =
			shared->reads_trains ? XR_MAX(XR_MIN(wanted, left - SCARCE_CREDITS), 1) : 1;
		admission->offered = wanted;
	}

	admission->count = wanted;
	taken = __sync_fetch_and_add(&credits->taken, wanted);
	if ((__s32)(granted - taken) >= wanted)
		return XR_NO_DROP;
	/* A run on another CPU may have taken all that was seen, but not all that there is. */
	left = granted_now(shared, admission) - taken;
	if (left >= wanted)
		return XR_NO_DROP;
	admission->count = XR_MAX(left, 0);
	__sync_fetch_and_add(&credits->taken, admission->count - wanted);
	return left > 0 ? XR_NO_DROP : XR_DROP_no_receive;
}

/* Their senders keep within the ring. The library checks the ICRC, unless a capture runs. */
XR_INLINE enum xr_drop admit_connected(const struct xr_port *port, const struct datagram *datagram,
				       frame_t *frame, struct admission *admission)
{
	admission->count = admission->offered;
	return frame && port->capturing && !is_intact(frame, datagram) ? XR_DROP_bad_icrc
								       : XR_NO_DROP;
}

/*
 * Checks admission->offered messages like this one, and counts those that are dropped. Returns
 * XR_NO_DROP if any is admitted. frame is NULL in loopback.
 */
XR_INLINE enum xr_drop admit(const struct xr_port *port, struct xr_counters *counters,
			     const struct datagram *datagram, frame_t *frame,
			     struct admission *admission)
{
	struct xr_qp *qp = find_qp(datagram->slot.qpn);
	enum xr_drop drop = qp ? check_datagram(port, qp, datagram) : XR_DROP_no_qp;

	if (drop == XR_NO_DROP) {
		struct xr_send_ring *shared;

		admission->context = XR_READ_ONCE(qp->context);
		admission->receive_queue = qp->receive_queue;
		admission->receive_cq = qp->receive_cq;
		admission->connected = datagram->slot.flags & XR_CONNECTED;
		shared = send_ring_of(admission->context);
		/* The index may have gone to another context since it was looked up. */
		if (!shared || XR_READ_ONCE(qp->qpn) != datagram->slot.qpn)
			drop = XR_DROP_no_qp;
		else if (admission->connected)
			drop = admit_connected(port, datagram, frame, admission);
		else
			drop = take_credits(port, shared, datagram, frame, admission);
	}
	if (drop != XR_NO_DROP) {
		count_drops(counters, qp, drop, admission->offered);
		return drop;
	}
	if (admission->count < admission->offered)
		count_drops(counters, qp, XR_DROP_no_receive,
			    admission->offered - admission->count);
	__sync_fetch_and_add(&qp->rx_messages, admission->count);
	return XR_NO_DROP;
}

/* Undoes admit(). qp may be NULL. */
XR_INLINE void withdraw(const struct admission *admission, struct xr_qp *qp)
{
	struct xr_send_ring *shared = send_ring_of(admission->context);

	if (shared && !admission->connected)
		__sync_fetch_and_add(&credits_of(shared, admission)->taken,
				     -(__u32)admission->count);
	if (qp)
		__sync_fetch_and_add(&qp->rx_messages, -(__u64)admission->count);
}

/* For admitted messages that the ring has no room for. */
XR_INLINE enum xr_drop turn_away(struct xr_counters *counters, const struct admission *admission,
				 const struct xr_slot *slot)
{
	struct xr_qp *qp = find_qp(slot->qpn);

	withdraw(admission, qp);
	count_drops(counters, qp, XR_DROP_ring_full, admission->count);
	return XR_DROP_ring_full;
}

static __noinline int wake(__u32 context, __u32 *word, __u32 armed)
{
	struct xr_channel_key key = { context, armed >> XR_ARMED_CHANNEL_SHIFT };
	void *channel;

	if (__sync_val_compare_and_swap(word, armed, 0) != armed)
		return 0;
	channel = bpf_map_lookup_elem(&xr_channels, &key);
	/* A full buffer is readable already. */
	return channel ? bpf_ringbuf_output(channel, &key, sizeof(key), BPF_RB_FORCE_WAKEUP) : 0;
}

/* The claim was a full barrier: a program that arms later than this looks sees it, and waits. */
XR_INLINE void notify(const struct admission *admission, const struct xr_slot *slot)
{
	struct xr_send_ring *shared = send_ring_of(admission->context);
	__u32 *word, armed;

	if (!shared)
		return;
	word = armed_word(shared, admission);
	armed = XR_READ_ONCE(*word);
	if (wakes(armed, slot))
		wake(admission->context, word, armed);
}

#endif
