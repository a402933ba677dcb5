// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One of two ranks of a checked allreduce over Gloo's ibverbs transport: allreduce RANK FOLDER
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <gloo/allreduce_ring.h>
#include <gloo/barrier_all_to_all.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/ibverbs/device.h>

int main(int argc, char **argv)
{
	const int words = 100000;

	if (argc != 3)
		return 2;
	const int rank = std::stoi(argv[1]);
	auto device = gloo::transport::ibverbs::CreateDevice({ "xroce0", 1, 1 });
	auto context = std::make_shared<gloo::rendezvous::Context>(rank, 2);
	gloo::rendezvous::FileStore store(argv[2]);
	std::vector<int> data(words);

	context->connectFullMesh(store, device);
	for (int i = 0; i < words; i++)
		data[i] = (rank + 1) * i;
	gloo::AllreduceRing<int> allreduce(context, { data.data() }, words);
	gloo::BarrierAllToAll barrier(context);

	allreduce.run();
	barrier.run();
	for (int i = 0; i < words; i++)
		if (data[i] != 3 * i)
			return 1;
	std::printf("rank %d checked %d words\n", rank, words);
	// Gloo does not wait for all its sends, and its destructors abort if one is pending.
	std::exit(0);
}
