// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Where messages go. Both families keep the port in the same place. */
#include "bench.h"

json_t *bind_any_port(int fd, union ip_address local)
{
	socklen_t length = sizeof(local);

	local.v4.sin_port = 0;
	must(bind(fd, &local.any, length), "bind a socket");
	must(getsockname(fd, &local.any, &length), "read a socket's port");
	return json_pack("{si}", "port", ntohs(local.v4.sin_port));
}

union ip_address with_port_of(const json_t *peer, union ip_address address)
{
	if (peer)
		address.v4.sin_port = htons(json_integer_value(json_object_get(peer, "port")));
	return address;
}

union ip_address host_in_turn(const struct setup *setup, int turn)
{
	union ip_address host = setup->remote;
	uint32_t *last = host.any.sa_family == AF_INET ? &host.v4.sin_addr.s_addr
						       : &host.v6.sin6_addr.s6_addr32[3];

	*last = htonl(ntohl(*last) + turn % setup->hosts);
	return host;
}
