/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Connections and their requests, which are untrusted. */
#include <fcntl.h>
#include <stdlib.h>

#include "service/service.h"

#define MAX_CONNECTIONS 4096 /* root is always let in */
#define THREAD_STACK_BYTES (256 << 10)

static operation_t stand_still, unload, hand_over;

enum caller {
	ANYONE,
	CONTEXT_HOLDER,
	ROOT
};

static const struct {
	operation_t *run;
	enum caller caller;
} operations[XR_OPERATION_COUNT] = {
	[XR_QUERY_PORT] = { query_port, ANYONE },
	[XR_REPORT] = { query_report, ANYONE },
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
	[XR_FIND_GID] = { rdma_find_gid, ANYONE },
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

static int unload(struct service *service, struct client *client, struct exchange *exchange)
{
	stand_still(service, client, exchange);
	FOR_EACH_PLACE(number, service->context_places)
		if (service->contexts[number].user && !exchange->arguments.number &&
		    !context_answers_pings(&service->state, number))
			client->ends_service = false;
	return client->ends_service ? 0 : -EBUSY;
}

static int hand_over(struct service *service, struct client *client, struct exchange *exchange)
{
	int listener = fcntl(service->listener, F_DUPFD_CLOEXEC, 0);

	if (listener < 0)
		return -errno;
	pass(exchange, listener);
	return stand_still(service, client, exchange);
}

static int run(struct client *client, const struct xr_control_request *request, ssize_t length,
	       struct exchange *exchange)
{
	struct service *service = client->service;
	int error;

	if (length >= (ssize_t)sizeof(request->version) && request->version != XR_CONTROL_VERSION)
		return -EPROTONOSUPPORT;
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

/* Returns false when the connection is over. */
static bool serve_request(struct client *client)
{
	struct xr_control_request request;
	struct iovec part = { &request, sizeof(request) };
	struct exchange exchange = {};
	ssize_t length = xr_receive(client->socket, &part, 1, &exchange.given);
	int error;

	if (length < 0)
		return false;
	/* A request is either done and answered or neither, so it can be repeated to a successor.
	 */
	pthread_rwlock_rdlock(&client->service->in_progress);
	error = reply(client->socket, run(client, &request, length, &exchange), &exchange);
	if (client->ends_service) {
		xr_receive(client->socket, &part, 1, &exchange.given);
		_exit(EXIT_SUCCESS);
	}
	pthread_rwlock_unlock(&client->service->in_progress);
	xr_descriptors_close(&exchange.given);
	xr_descriptors_close(&exchange.passed);
	free(exchange.info);
	return !error;
}

static void dismiss(struct client *client)
{
	client->service->connections--;
	client->user->holds[CONNECTIONS]--;
	user_put(client->user);
}

static void *serve(void *argument)
{
	struct client *client = argument;
	struct service *service = client->service;

	while (serve_request(client))
		;
	pthread_mutex_lock(&service->lock);
	if (client->capturing)
		capture_stop(service);
	if (client->context)
		context_close(service, client->context);
	dismiss(client);
	pthread_mutex_unlock(&service->lock);
	close(client->socket);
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
	/* A client that does not read its replies loses its connection, and holds nothing up. */
	const struct timeval patience = { .tv_usec = 100000 };
	struct service *service = client->service;
	socklen_t size = sizeof(client->peer);
	int error;

	if (getsockopt(client->socket, SOL_SOCKET, SO_PEERCRED, &client->peer, &size) ||
	    setsockopt(client->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)))
		return -errno;
	if (service->connections >= MAX_CONNECTIONS && client->peer.uid != 0)
		return -ENOMEM;
	client->user = user_get(service, client->peer.uid);
	error = user_charge(client->user, CONNECTIONS, 1);
	if (error)
		return error;
	service->connections++;
	error = start_thread(client);
	if (error)
		dismiss(client);
	return error;
}

/* Call with the lock held, when the listener is readable. */
void server_accept(struct service *service)
{
	int socket = accept4(service->listener, NULL, NULL, SOCK_CLOEXEC), error = -ENOMEM;
	struct client *client;

	if (socket < 0)
		return;
	client = malloc(sizeof(*client));
	if (client) {
		*client = (struct client){ .service = service, .socket = socket };
		error = admit(client);
	}
	if (error) {
		reply(socket, error, &(struct exchange){});
		close(socket);
		free(client);
	}
}
