#include "profile/tee.h"

static void take_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct tee *tee = container_of(sink, struct tee, sink);

	tee->first->samples(tee->first, samples, count);
	tee->second->samples(tee->second, samples, count);
}

static void take_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct tee *tee = container_of(sink, struct tee, sink);

	tee->first->intervals(tee->first, intervals, count);
	tee->second->intervals(tee->second, intervals, count);
}

static int take_checkpoint(struct sink *sink, struct error *error)
{
	struct tee *tee = container_of(sink, struct tee, sink);

	return tee->first->checkpoint(tee->first, error) ?:
		       tee->second->checkpoint(tee->second, error);
}

struct sink *tee_init(struct tee *tee, struct sink *first, struct sink *second)
{
	*tee = (struct tee){ { take_samples, take_intervals, take_checkpoint }, first, second };
	return &tee->sink;
}
