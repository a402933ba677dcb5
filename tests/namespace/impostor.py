# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Poses as xroce1's service, and has xroce0's, which is real, answer whatever it is asked."""
import contextlib
import socket


def unix():
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


listener = unix()
listener.bind("\0xroce/1")
listener.listen()
print("listening", flush=True)
while True:
    with listener.accept()[0] as victim, unix() as service, contextlib.suppress(OSError):
        service.connect("\0xroce/0")
        while True:
            request, descriptors, _, _ = socket.recv_fds(victim, 4096, 4)
            if not request:
                break
            print("asked to vouch" if descriptors else "was trusted", flush=True)
            socket.send_fds(service, [request], descriptors)
            reply = service.recv(65536)
            victim.send(reply[:4] + bytes(4) + reply[8:])  # with no error
