// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Half-valid control requests from an unprivileged user. Each gets one well-formed reply, and
 * succeeds only on what its own connection made.
 */
#include "raw.h"

#define REQUESTS_PER_CONNECTION 250
#define SMALL_NUMBERS 16

struct session {
	int control;
	uint32_t victim;
	struct xr_context_claim parent; /* of a context that the fuzzer holds */
	uint32_t qpns[REQUESTS_PER_CONNECTION], qp_count;
	uint8_t types[XR_PORT_QPS];
	bool ahs[XR_PORT_AHS];
	uint32_t last_ah;
	bool has_train_tap;
};

static unsigned long successes[XR_OPERATION_COUNT], connections;

static uint32_t some_qpn(const struct session *session)
{
	if (!session->qp_count || one_in(4))
		return session->victim;
	return session->qpns[session->qp_count - 1 - random_below(XR_MIN(session->qp_count, 2))];
}

static union xr_arguments plausible_arguments(const struct session *session, uint32_t operation)
{
	union xr_arguments arguments = { .number = random_below(SMALL_NUMBERS) };

	switch (operation) {
	case XR_OPEN:
	case XR_RESUME:
		arguments.claim.ring_version = XR_RING_VERSION;
		break;
	case XR_OPEN_LANE:
		arguments.claim = session->parent;
		if (one_in(4))
			arguments.claim.context = random_below(SMALL_NUMBERS);
		break;
	case XR_CREATE_CONNECTED_QP:
		arguments.qp.type = random_below(XR_QP_UC + 2);
		break;
	case XR_MODIFY_QP:
	case XR_QUERY_QP:
	case XR_DESTROY_QP:
		arguments.qp = (struct xr_qp_settings){
			.qpn = some_qpn(session),
			.set = random_below(2 * XR_SET_PEER),
			.state = random_below(XR_QP_ERR + 2),
			.qkey = mrand48(),
			.pkey_index = random_below(XR_MAX_PKEYS + 2),
			/* The lowest handles are those of the programs that came first. */
			.ah = one_in(4) ? random_below(SMALL_NUMBERS) : session->last_ah,
			.peer_qpn = one_in(8) ? (uint32_t)mrand48() : some_qpn(session),
		};
		break;
	case XR_CREATE_AH:
	case XR_TRY_CREATE_AH:
		arguments.av = raw_vector(one_in(2) ? "10.0.0.1" : "239.9.9.9");
		break;
	case XR_ATTACH:
	case XR_DETACH:
		memcpy(&arguments.membership.gid,
		       parse_gid(one_in(2) ? "239.9.9.9" : "ff0e::9").raw, sizeof(union xr_gid));
		arguments.membership.qpn = some_qpn(session);
		break;
	}
	return arguments;
}

static bool is_slow(uint32_t operation)
{
	return operation == XR_GROW_RING || operation == XR_CREATE_CHANNEL ||
	       operation == XR_REPORT;
}

static struct xr_control_request random_request(const struct session *session)
{
	struct xr_control_request request = { .version = XR_CONTROL_VERSION };

	do
		request.operation = random_below(XR_OPERATION_COUNT + 1);
	while (is_slow(request.operation) && !one_in(8));
	request.arguments = plausible_arguments(session, request.operation);
	if (one_in(32))
		random_fill(&request.arguments, sizeof(request.arguments));
	while (one_in(4))
		random_fill((uint8_t *)&request + random_below(sizeof(request)), 1);
	return request;
}

static void expect_own_qp(const struct session *session, uint32_t qpn)
{
	bool own = false;

	for (uint32_t i = 0; i < session->qp_count; i++)
		own |= session->qpns[i] == qpn;
	assert_true(own);
}

static void judge_connection(const struct session *session, const struct xr_qp_settings *settings)
{
	assert_int_not_equal(session->types[xr_qp_index(settings->qpn)], XR_QP_UD);
	assert_true(settings->ah < XR_PORT_AHS && session->ahs[settings->ah]);
	assert_in_range(settings->peer_qpn, 0, XR_24_BITS);
	connections++;
}

static void judge_success(struct session *session, const struct xr_control_request *request,
			  const union xr_arguments *result)
{
	const union xr_arguments *arguments = &request->arguments;

	assert_int_equal(request->version, XR_CONTROL_VERSION);
	assert_in_range(request->operation, 0, XR_OPERATION_COUNT - 1);
	assert_not_in_range(request->operation, XR_ADD_PKEY, XR_HAND_OVER);
	assert_int_not_equal(request->operation, XR_RESUME);
	successes[request->operation]++;
	switch (request->operation) {
	case XR_OPEN_LANE:
		assert_int_equal(arguments->claim.context % XR_PORT_CONTEXTS,
				 session->parent.context);
		assert_memory_equal(arguments->claim.secret, session->parent.secret,
				    sizeof(session->parent.secret));
		break;
	case XR_OPEN_TRAINS:
		assert_false(session->has_train_tap);
		session->has_train_tap = true;
		break;
	case XR_CREATE_CONNECTED_QP:
		assert_in_range(arguments->qp.type, XR_QP_RC, XR_QP_UC);
		/* fall through */
	case XR_CREATE_QP:
		session->types[xr_qp_index(result->qp.qpn)] =
			request->operation == XR_CREATE_QP ? XR_QP_UD : arguments->qp.type;
		session->qpns[session->qp_count++] = result->qp.qpn;
		break;
	case XR_MODIFY_QP:
		assert_false((arguments->qp.set & XR_SET_QKEY) &&
			     (arguments->qp.qkey & XR_QKEY_CONTROLLED));
		if (arguments->qp.set & XR_SET_PEER)
			judge_connection(session, &arguments->qp);
		/* fall through */
	case XR_QUERY_QP:
	case XR_DESTROY_QP:
		expect_own_qp(session, arguments->qp.qpn);
		break;
	case XR_ATTACH:
	case XR_DETACH:
		expect_own_qp(session, arguments->membership.qpn);
		assert_int_equal(session->types[xr_qp_index(arguments->membership.qpn)], XR_QP_UD);
		break;
	case XR_CREATE_AH:
	case XR_TRY_CREATE_AH:
		session->ahs[result->ah.number] = true;
		session->last_ah = result->ah.number;
		break;
	case XR_DESTROY_AH:
		assert_true(arguments->number < XR_PORT_AHS && session->ahs[arguments->number]);
		session->ahs[arguments->number] = false;
		break;
	}
}

static void exchange(struct session *session)
{
	struct xr_control_request requests[2] = { random_request(session) };
	struct iovec out = { requests, sizeof(requests[0]) };
	struct xr_descriptors given = {}, passed;
	struct xr_control_reply reply;
	struct iovec in = { &reply, sizeof(reply) };

	if (one_in(16))
		out.iov_len = 1 + random_below(sizeof(requests));
	while (given.count < XR_MAX_DESCRIPTORS && one_in(8))
		given.fd[given.count++] = one_in(2) ? STDOUT_FILENO : session->control;
	assert_ok(xr_send(session->control, &out, 1, &given));
	assert_true(xr_receive(session->control, &in, 1, &passed) >= (ssize_t)sizeof(reply));
	assert_int_equal(reply.version, XR_CONTROL_VERSION);
	if (reply.error) {
		/* As far as it gets where the kernel is too old for trains. */
		if (requests->operation == XR_OPEN_TRAINS && reply.error == EOPNOTSUPP)
			successes[XR_OPEN_TRAINS]++;
		assert_in_range(reply.error, 1, EHWPOISON);
		assert_int_equal(passed.count, 0);
		return;
	}
	assert_int_equal(out.iov_len, sizeof(requests[0]));
	judge_success(session, requests, &reply.result);
	xr_descriptors_close(&passed);
}

static bool is_within_reach(int operation)
{
	return (operation < XR_ADD_PKEY && operation != XR_RESUME) || operation == XR_OPEN_LANE ||
	       operation == XR_TRY_CREATE_AH || operation == XR_OPEN_TRAINS ||
	       operation == XR_CREATE_CONNECTED_QP;
}

void fuzz_control(char **arguments)
{
	static struct session session;
	struct raw parent = raw_open();

	for (uint32_t round = 0; round < number(arguments[0]); round++) {
		if (round % REQUESTS_PER_CONNECTION == 0) {
			if (round)
				close(session.control);
			session = (struct session){ .control = raw_connect(),
						    .victim = number(arguments[1]),
						    .parent = parent.claim };
		}
		exchange(&session);
	}
	/* The requests were good enough to get past the checks. */
	for (int operation = 0; operation < XR_OPERATION_COUNT; operation++)
		if (is_within_reach(operation) && !successes[operation])
			fail_msg("operation %d never succeeded", operation);
	assert_true(connections);
}
