#include "timeline/history.h"

#include "support/recorded.h"

Test(history, a_summed_stretch_spreads_each_states_time_over_all_of_it)
{
	static const struct state_totals totals = {
		{ [STATE_RUNNING] = 70, [STATE_SLEEPING] = 30 }
	};
	struct made_up *made = made_up_profile(true, true);
	struct history *history = history_create(made->profile);
	struct interval stretch = { MADE_UP_START, MADE_UP_START + 100, .state = STATE_LOST,
				    .totals = &totals };

	history->sink.intervals(&history->sink, &stretch, 1);
	cr_assert(history->states.list.count == 2);
	array_for_each(span, &history->states.list)
		cr_assert(span->merged && !span->start && span->end == 100 &&
			  span->weight == totals.time[state_span_state(span)]);
	history_destroy(history);
}
