/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include <linux/sockios.h>

#include "service/ah.h"
#include "service/cm.h"
#include "service/context.h"
#include "service/group.h"
#include "service/mailbox.h"
#include "service/pkeys.h"
#include "service/qp.h"
#include "service/query.h"
#include "service/rdma.h"
#include "service/ring.h"
#include "service/server.h"
#include "service/service.h"
#include "service/sidr.h"
#include "service/sysfs.h"
#include "service/trains.h"
#include "service/user.h"

#define MAX_CONNECTIONS 4096 /* root is always let in */
#define THREAD_STACK_BYTES (256 << 10)
#define SHORTEST_PAUSE_US 1000
#define LONGEST_PAUSE_US 256000

static operation_t stand_still, unload, hand_over, vouch;

enum caller {
	ANYONE,
	CONTEXT_HOLDER,
	ROOT
};

static const struct {
	operation_t *run;
	enum caller caller;
	size_t attached; /* bytes that follow the request */
	bool lengthy; /* and changes nothing that a successor inherits */
} operations[XR_OPERATION_COUNT] = {
	[XR_QUERY_PORT] = { query_port, ANYONE },
	[XR_REPORT] = { query_report, ANYONE, .lengthy = true },
	[XR_OPEN] = { context_open, ANYONE },
	[XR_RESUME] = { context_resume, ANYONE },
	[XR_GROW_RING] = { ring_grow, CONTEXT_HOLDER },
	[XR_CREATE_CHANNEL] = { channel_create, CONTEXT_HOLDER },
	[XR_DESTROY_CHANNEL] = { channel_destroy, CONTEXT_HOLDER },
	[XR_CREATE_QP] = { qp_create, CONTEXT_HOLDER },
	[XR_MODIFY_QP] = { qp_modify, CONTEXT_HOLDER },
	[XR_QUERY_QP] = { qp_query, CONTEXT_HOLDER },
	[XR_DESTROY_QP] = { qp_destroy, CONTEXT_HOLDER },
	[XR_CREATE_AH] = { ah_create, CONTEXT_HOLDER },
	[XR_DESTROY_AH] = { ah_destroy, CONTEXT_HOLDER },
	[XR_ATTACH] = { group_attach, CONTEXT_HOLDER },
	[XR_DETACH] = { group_detach, CONTEXT_HOLDER },
	[XR_ADD_PKEY] = { pkey_add, ROOT },
	[XR_DELETE_PKEY] = { pkey_delete, ROOT },
	[XR_CAPTURE] = { capture_start, ROOT },
	[XR_UNLOAD] = { unload, ROOT },
	[XR_HAND_OVER] = { hand_over, ROOT },
	[XR_BIND] = { mailbox_bind_udp, CONTEXT_HOLDER },
	[XR_LISTEN] = { mailbox_listen, CONTEXT_HOLDER },
	[XR_SEND_SIDR_REQUEST] = { sidr_request, CONTEXT_HOLDER, sizeof(struct xr_attachment) },
	[XR_SEND_SIDR_REPLY] = { sidr_reply, CONTEXT_HOLDER, sizeof(struct xr_attachment) },
	[XR_FIND_GID] = { rdma_find_gid, ANYONE },
	[XR_OPEN_LANE] = { context_open_lane, ANYONE },
	[XR_TRY_CREATE_AH] = { ah_try_create, CONTEXT_HOLDER },
	[XR_OPEN_TRAINS] = { trains_open, CONTEXT_HOLDER },
	[XR_CREATE_CONNECTED_QP] = { qp_create_connected, CONTEXT_HOLDER },
	[XR_BIND_TCP] = { mailbox_bind_tcp, CONTEXT_HOLDER },
	[XR_SEND_CM] = { cm_send, CONTEXT_HOLDER, sizeof(struct xr_mad) },
	[XR_END_CM] = { cm_end, CONTEXT_HOLDER },
	[XR_CONFIRM_CM] = { cm_confirm, CONTEXT_HOLDER },
	[XR_OPEN_SYSFS] = { sysfs_open, ANYONE, .lengthy = true },
	[XR_VOUCH] = { vouch, ANYONE },
};

/* Waits until no other request is in progress, and lets none start again. */
static int stand_still(struct service *service, struct client *client,
		       struct exchange *exchange __attribute__((unused)))
{
	pthread_mutex_unlock(&service->lock);
	pthread_rwlock_unlock(&service->in_progress);
	pthread_rwlock_wrlock(&service->in_progress);
	pthread_mutex_lock(&service->lock);
	client->ends_service = true;
	return 0;
}

static bool is_in_use(const struct service *service)
{
	FOR_EACH_BIT(index, service->context_indices)
		if (service->contexts[index].user && !state_answers_pings(&service->state, index))
			return true;
	return false;
}

/* Looks before it stands still too, so that a refusal holds up nobody. */
static int unload(struct service *service, struct client *client, struct exchange *exchange)
{
	bool force = exchange->arguments.number;

	if (!force && is_in_use(service))
		return -EBUSY;
	stand_still(service, client, exchange);
	client->ends_service = force || !is_in_use(service);
	return client->ends_service ? 0 : -EBUSY;
}

static int hand_over(struct service *service, struct client *client, struct exchange *exchange)
{
	return pass_copy(exchange, service->listener) ?: pass_copy(exchange, service->ledger)
		?: stand_still(service, client, exchange);
}

static int vouch(struct service *service __attribute__((unused)),
		 struct client *client __attribute__((unused)), struct exchange *exchange)
{
	const int fd = exchange->given.count ? exchange->given.fd[0] : -1, on = 1;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.uid != 0)
		return -EPERM;
	return setsockopt(fd, SOL_SOCKET, SO_DEBUG, &on, sizeof(on)) ? -errno : 0;
}

static int run(struct client *client, const struct xr_control_request *request, ssize_t length,
	       struct exchange *exchange)
{
	struct service *service = client->service;
	int error;

	if (length >= (ssize_t)sizeof(request->version) && request->version != XR_CONTROL_VERSION &&
	    request->operation != XR_UNLOAD && request->operation != XR_HAND_OVER)
		return -EPROTONOSUPPORT;
	if (length >= (ssize_t)sizeof(*request) && request->operation < XR_OPERATION_COUNT)
		length -= (ssize_t)operations[request->operation].attached;
	if (length != sizeof(*request))
		return -EPROTO;
	if (request->operation >= XR_OPERATION_COUNT)
		return -EOPNOTSUPP;
	if (operations[request->operation].caller == ROOT && client->peer.uid != 0)
		return -EPERM;
	if (operations[request->operation].caller == CONTEXT_HOLDER && !client->context)
		return -ENOTCONN;
	exchange->arguments = request->arguments;
	pthread_mutex_lock(&service->lock);
	error = operations[request->operation].run(service, client, exchange);
	if (!client->ends_service)
		pthread_mutex_unlock(&service->lock);
	return error;
}

static int reply(int socket, int error, const struct exchange *exchange)
{
	struct xr_control_reply message = { XR_CONTROL_VERSION, -error, exchange->result };
	struct iovec parts[] = { { &message, sizeof(message) },
				 { exchange->info, sizeof(*exchange->info) } };

	return xr_send(socket, parts, !error && exchange->info ? 2 : 1,
		       error ? NULL : &exchange->passed);
}

static bool has_unread_reply(int socket)
{
	int bytes;

	/* The kernel counts one byte for a reply that has been read and is being freed. */
	return !ioctl(socket, SIOCOUTQ, &bytes) && bytes > 1;
}

/*
 * A request is either done and answered or neither, so it can be repeated to a successor. Lengthy
 * ones hold up no successor, and each user queues for their own.
 */
static int answer(struct client *client, const struct xr_control_request *request, ssize_t length,
		  struct exchange *exchange)
{
	struct service *service = client->service;
	bool lengthy =
		request->operation < XR_OPERATION_COUNT && operations[request->operation].lengthy;
	int error;

	if (lengthy)
		pthread_mutex_lock(&client->user->reporting);
	else
		pthread_rwlock_rdlock(&service->in_progress);
	error = reply(client->socket, run(client, request, length, exchange), exchange);
	if (client->ends_service && !error) {
		TEMP_FAILURE_RETRY(recv(client->socket, &(char){ 0 }, 1, 0));
		_exit(EXIT_SUCCESS);
	}
	/* Whoever asked the service to end has not waited for the answer. */
	if (client->ends_service)
		pthread_mutex_unlock(&service->lock);
	if (lengthy)
		pthread_mutex_unlock(&client->user->reporting);
	else
		pthread_rwlock_unlock(&service->in_progress);
	return error;
}

/* Returns false when the connection is over. */
static bool serve_request(struct client *client)
{
	struct xr_control_request request = {};
	struct exchange exchange = {};
	struct iovec parts[] = { { &request, sizeof(request) },
				 { &exchange.mad, sizeof(exchange.mad) } };
	ssize_t length = xr_receive(client->socket, parts, XR_ARRAY_SIZE(parts), &exchange.given);
	int error;

	if (length < 0)
		return false;
	/* With one reply at a time, sending never blocks and few descriptors are in flight. */
	error = has_unread_reply(client->socket) ? -EPROTO
						 : answer(client, &request, length, &exchange);
	xr_descriptors_close(&exchange.passed);
	free(exchange.info);
	xr_descriptors_close(&exchange.given);
	return !error;
}

static void dismiss(struct client *client)
{
	client->service->connections--;
	client->user->holds[CONNECTIONS]--;
	user_put(client->user);
}

/*
 * Descriptors in an unread reply count against a limit that all of root's processes share, and
 * closing may wait for a descriptor that the client sent. The user pays until both are over.
 */
static void hang_up(int socket)
{
	shutdown(socket, SHUT_RDWR);
	for (int pause = SHORTEST_PAUSE_US; has_unread_reply(socket);
	     pause = XR_MIN(2 * pause, LONGEST_PAUSE_US))
		usleep(pause);
	close(socket);
}

static void *serve(void *argument)
{
	struct client *client = argument;
	struct service *service = client->service;

	while (serve_request(client))
		;
	if (client->context)
		context_ring_last(service, client->context);
	pthread_mutex_lock(&service->lock);
	if (client->capturing)
		capture_stop(service);
	if (client->context)
		context_close(service, client->context);
	pthread_mutex_unlock(&service->lock);
	hang_up(client->socket);
	pthread_mutex_lock(&service->lock);
	dismiss(client);
	pthread_mutex_unlock(&service->lock);
	free(client);
	return NULL;
}

static int start_thread(struct client *client)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	error = pthread_create(&thread, &attributes, serve, client);
	pthread_attr_destroy(&attributes);
	return -error;
}

static int admit(struct client *client)
{
	struct service *service = client->service;
	socklen_t size = sizeof(client->peer);
	int error;

	if (getsockopt(client->socket, SOL_SOCKET, SO_PEERCRED, &client->peer, &size))
		return -errno;
	if (service->connections >= MAX_CONNECTIONS && client->peer.uid != 0)
		return -ENOMEM;
	client->user = user_get(&service->users, client->peer.uid);
	error = user_charge(client->user, CONNECTIONS, 1);
	if (error)
		return error;
	service->connections++;
	error = start_thread(client);
	if (error)
		dismiss(client);
	return error;
}

static void interrupt(int signal_number __attribute__((unused)))
{
}

/*
 * The client may have queued a socket that lingers when it is closed, for as long as it likes. A
 * signal ends that wait; the kernel gives it to the main thread, which this is.
 */
static void turn_away(int socket, int error)
{
	const struct timeval tick = { .tv_usec = SHORTEST_PAUSE_US };

	reply(socket, error, &(struct exchange){});
	signal(SIGALRM, interrupt);
	setitimer(ITIMER_REAL, &(struct itimerval){ tick, tick }, NULL);
	close(socket);
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

void server_accept(struct service *service)
{
	int socket = accept4(service->listener, NULL, NULL, SOCK_CLOEXEC), error = -ENOMEM;
	struct client *client;

	if (socket < 0 && errno == EAGAIN)
		return;
	client = socket < 0 ? NULL : malloc(sizeof(*client));
	if (client) {
		*client = (struct client){ .service = service, .socket = socket };
		error = admit(client);
	}
	if (!error)
		return;
	free(client);
	pthread_mutex_unlock(&service->lock);
	/* Out of descriptors, the listener stays readable. */
	if (socket < 0)
		usleep(SHORTEST_PAUSE_US);
	else
		turn_away(socket, error);
	pthread_mutex_lock(&service->lock);
}
