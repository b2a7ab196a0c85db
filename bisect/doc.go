// Package bisect finds which of many units make a link slow, by timing links of subsets of them. It knows no linker.
//
// Describe the units in a [Problem], supply a [Linker] that can link any subset, and run an [Experiment]. Before each
// batch of trials it fits a Bayesian cost model to all trials so far, and its planner chooses the next batch from
// that fit. Given Workers, it keeps several batches under way, and may begin while the survey still runs. The [Answer]
// divides the link's time among the units, with intervals.
//
// The planner has no state of its own. Each batch is a function of the trials before it, the batches under way and the
// seed, so a run that is given its own trials back goes on where it stopped.
//
// The files, by prefix:
//
//	planner_   choosing trials. Start at the table of steps in planner_steps.go.
//	fit        fitting the cost model, with the numerical core in internal/
//	read_      reading an Answer off the fit
//	speed_     comparing times across machines and runs
//	schedule   starting batches, and waiting for them
//	(none)     the exported types; lists.go filters, ranks and deals for all the others
package bisect
