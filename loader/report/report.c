/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <string.h>

#include "port/receive_mode.h"
#include "report/rdma.h"
#include "report/driver.h"
#include "report/report.h"
#include "report/value.h"

/* A report in the making. */
struct builder {
	const struct port_state *state;
	const struct report_view *view;
	json_t *rows;
	bool failed;
};

#define NAME(names, value)                                                                         \
	json_string((size_t)(value) < XR_ARRAY_SIZE(names) ? (names)[value] : "?")

static const char *const route_names[] = {
	[XR_ROUTE_WIRE] = "wire",
	[XR_ROUTE_LOOPBACK] = "loopback",
	[XR_ROUTE_MULTICAST] = "multicast",
	[XR_ROUTE_NONE] = "none",
};

static const char *const qp_state_names[] = {
	[XR_QP_RESET] = "RESET", [XR_QP_INIT] = "INIT", [XR_QP_RTR] = "RTR", [XR_QP_RTS] = "RTS",
	[XR_QP_SQD] = "SQD",	 [XR_QP_SQE] = "SQE",	[XR_QP_ERR] = "ERR",
};

static const char *const qp_type_names[] = {
	[XR_QP_UD] = "UD", [XR_QP_RC] = "RC", [XR_QP_UC] = "UC"
};

static void add_row(struct builder *builder, json_t *members)
{
	json_t *row = OBJECT({ "device", value_device(builder->state->port->header.device) },
			     { MERGED, members });

	if (json_array_append_new(builder->rows, row))
		builder->failed = true;
}

/* NULL if the index is free, or its context is not the viewer's to see. */
static const struct xr_context *visible_context(const struct builder *builder, __u32 index)
{
	const struct xr_context *context;

	if (!index || index >= XR_PORT_CONTEXTS)
		return NULL;
	context = &builder->state->contexts[index];
	if (!state_has_program(builder->state, index) ||
	    (builder->view->uid && builder->view->uid != context->uid))
		return NULL;
	return context;
}

static json_t *owner(const struct xr_context *context)
{
	return OBJECT({ "uid", json_integer(context->uid) }, { "pid", json_integer(context->pid) },
		      { "command", value_text(context->command, sizeof(context->command)) });
}

static json_t *text_or_null(const char *text)
{
	return text ? value_text(text, strlen(text)) : json_null();
}

static json_t *usage(const struct builder *builder)
{
	unsigned int contexts = 0, qps = 0, ahs = 0;

	for (__u32 index = 0; index < XR_PORT_CONTEXTS; index++)
		contexts +=
			visible_context(builder, index) && !state_parent_tap(builder->state, index);
	for (const struct xr_qp *qp = builder->state->qps; qp < builder->state->qps + XR_PORT_QPS;
	     qp++)
		qps += qp->qpn && visible_context(builder, qp->context);
	for (__u32 number = 0; number < XR_PORT_AHS; number++)
		ahs += !!visible_context(builder, builder->state->ahs[number].context);
	return OBJECT({ "contexts", json_integer(contexts) }, { "qps", json_integer(qps) },
		      { "ahs", json_integer(ahs) });
}

static json_t *configuration(const struct xr_port_config *config)
{
	return OBJECT({ "link_layer", json_string(config->infiniband ? "infiniband" : "ethernet") },
		      { "lid", value_number_if(config->infiniband, config->lid) },
		      { "lmc", value_number_if(config->infiniband, config->lmc) },
		      { "roce_v1", json_boolean(config->roce_v1) },
		      { "strict_vlans", json_boolean(config->strict_vlans) },
		      { "answer_pings", json_boolean(config->answer_pings) },
		      { "group", value_number_if(config->group != XR_ANY_GROUP, config->group) });
}

static json_t *paced_rate_mbps(const struct xr_port *port)
{
	const json_int_t picoseconds_per_byte_at_1_mbps = 8000000;
	__u32 cost = port->picoseconds_per_byte;

	if (!cost)
		return json_null();
	if (port->config.rate_mbps != XR_RATE_OF_LINK)
		return json_integer(port->config.rate_mbps);
	return json_integer(picoseconds_per_byte_at_1_mbps / cost);
}

static void add_status(struct builder *builder)
{
	const struct xr_port *port = builder->state->port;
	const struct report_view *view = builder->view;
	__u32 ifindex = port->header.ifindex;

	add_row(builder,
		OBJECT({ "interface", value_interface(ifindex) },
		       { "ifindex", value_number_if(ifindex, ifindex) },
		       { "state", json_string(port->link_up ? "active" : "down") },
		       { "mtu", json_integer(port->mtu) },
		       { "receive_mode",
			 text_or_null(ifindex ? mode_name(port->receive_mode) : NULL) },
		       { "receive_program_id", value_number_if(ifindex, port->receive_prog_id) },
		       { "send_mode", text_or_null(ifindex ? mode_name(port->send_mode) : NULL) },
		       { "send_mode_reason", text_or_null(view->send_mode_reason) },
		       { "trains", ifindex ? json_boolean(port->trains) : json_null() },
		       { "segmentation", text_or_null(view->segmentation) },
		       { "no_trains_reason",
			 text_or_null(ifindex ? view->no_trains_reason : NULL) },
		       { "rate_mbps", paced_rate_mbps(port) },
		       { MERGED, configuration(&port->config) },
		       { "gid_source", text_or_null(view->gid_source) },
		       { "rdma_port", rdma_report_port(view->rdma) },
		       { "service_pid", value_number_if(view->service_pid, view->service_pid) },
		       { "version", text_or_null(view->service_pid ? XROCE_VERSION : NULL) },
		       { MERGED, usage(builder) }));
}

#define COUNTER_MEMBER(name, help) { #name, json_integer(counters->name) },

static json_t *traffic(const struct xr_traffic *counters)
{
	return value_object((const struct member[]){ XR_TRAFFIC_COUNTERS(COUNTER_MEMBER){ 0 } });
}

static json_t *drops(const struct xr_drops *counters)
{
	return value_object((const struct member[]){ XR_DROP_REASONS(COUNTER_MEMBER){ 0 } });
}

static json_t *events(const struct port_state *state, __u32 index)
{
	static const struct xr_events none;
	const struct xr_events *counters = state->events ? &state->events[index] : &none;

	return value_object((const struct member[]){ XR_CONNECTION_EVENTS(COUNTER_MEMBER){ 0 } });
}

static void add_stats(struct builder *builder)
{
	__u32 ifindex = builder->state->port->header.ifindex;
	struct xr_counters total;

	if (state_counters(builder->state, &total)) {
		builder->failed = true;
		return;
	}
	add_row(builder,
		OBJECT({ "interface", value_interface(ifindex) },
		       { MERGED, traffic(&total.traffic) }, { "drops", drops(&total.drops) },
		       { "connection_events", events(builder->state, XR_PORT_EVENTS) },
		       { "driver_tx_drops", driver_tx_drops(ifindex) },
		       { "driver_xdp_drops", driver_xdp_drops(ifindex) }));
}

static void add_gids(struct builder *builder)
{
	struct xr_gid_entry table[XR_MAX_GIDS];

	state_gids(builder->state, table);
	for (int index = 0; index < XR_MAX_GIDS; index++)
		if (!xr_gid_is_zero(&table[index].gid))
			add_row(builder, OBJECT({ "port", json_integer(XR_PORT_NUMBER) },
						{ "index", json_integer(index) },
						{ MERGED, value_gid_entry(&table[index]) }));
}

static void add_pkeys(struct builder *builder)
{
	for (int index = 0; index < XR_MAX_PKEYS; index++) {
		__u16 pkey = builder->state->port->pkeys[index];
		const char *membership = pkey & XR_PKEY_FULL_MEMBER ? "full" : "limited";

		if (pkey & XR_PKEY_PARTITION)
			add_row(builder, OBJECT({ "index", json_integer(index) },
						{ "pkey", json_integer(pkey) },
						{ "membership", json_string(membership) }));
	}
}

static void add_ahs(struct builder *builder)
{
	for (__u32 number = 0; number < XR_PORT_AHS; number++) {
		const struct xr_ah *ah = &builder->state->ahs[number];
		const struct xr_context *context = visible_context(builder, ah->context);

		if (context)
			add_row(builder,
				OBJECT({ "handle", json_integer(number) },
				       { MERGED, value_address_vector(&ah->av) },
				       { "route", NAME(route_names, ah->route) },
				       { "path_hop_limit", value_number_if(xr_av_has_grh(&ah->av),
									   ah->path_hop_limit) },
				       { MERGED, rdma_report_ah(builder->view->rdma, number) },
				       { MERGED, owner(context) }));
	}
	if (!builder->view->uid) {
		json_t *foreign = rdma_report_foreign_ahs(builder->view->rdma);

		builder->failed |= !!json_array_extend(builder->rows, foreign);
		json_decref(foreign);
	}
}

static json_t *connection(const struct port_state *state, const struct xr_qp *qp)
{
	const bool is_made = qp->connection.is_made;

	return OBJECT({ "peer", is_made ? value_gid(&qp->connection.peer) : json_null() },
		      { "peer_qpn", value_number_if(is_made, qp->connection.peer_qpn) },
		      { "answered_psn",
			value_number_if(is_made && qp->type == XR_QP_RC, qp->answered_psn) },
		      { "connection_events",
			qp->type == XR_QP_UD ? json_null() : events(state, xr_qp_index(qp->qpn)) });
}

static void add_qps(struct builder *builder)
{
	for (__u32 index = 0; index < XR_PORT_QPS; index++) {
		const struct xr_qp *qp = &builder->state->qps[index];
		const struct xr_context *context = visible_context(builder, qp->context);

		if (qp->qpn && context)
			add_row(builder, OBJECT({ "qpn", json_integer(qp->qpn) },
						{ "type", NAME(qp_type_names, qp->type) },
						{ "state", NAME(qp_state_names, qp->state) },
						{ "qkey", json_integer(qp->qkey) },
						{ "pkey", json_integer(qp->pkey) },
						{ "pkey_index", json_integer(qp->pkey_index) },
						{ "psn", json_integer(qp->psn & XR_24_BITS) },
						{ "tx_messages", json_integer(qp->tx_messages) },
						{ "rx_messages", json_integer(qp->rx_messages) },
						{ "drops", drops(&qp->drops) },
						{ MERGED, connection(builder->state, qp) },
						{ MERGED, owner(context) }));
	}
}

json_t *report_build(const struct port_state *state, enum xr_report report,
		     const struct report_view *view)
{
	static void (*const add_rows[XR_REPORT_COUNT])(struct builder *) = {
		[XR_REPORT_STATUS] = add_status, [XR_REPORT_STATS] = add_stats,
		[XR_REPORT_GIDS] = add_gids,	 [XR_REPORT_PKEYS] = add_pkeys,
		[XR_REPORT_AHS] = add_ahs,	 [XR_REPORT_QPS] = add_qps,
	};
	struct builder builder = { .state = state, .view = view };

	if ((unsigned int)report >= XR_REPORT_COUNT)
		return NULL;
	builder.rows = json_array();
	add_rows[report](&builder);
	if (!builder.failed)
		return builder.rows;
	json_decref(builder.rows);
	return NULL;
}
