// Package bisect finds which of many units make a link slow, by timing links of subsets of them.
//
// Describe the units in a [Problem], supply a [Linker] that can link any subset, and run an [Experiment]. It
// partitions the units, follows the groups that cost more than their features predict, fits how the time grows,
// looks for units that are slow only together, and confirms the result with fresh trials. It knows no linker.
//
// The planner has no state of its own. Each batch is a function of the trials before it and the seed,
// so a run that is given its own trials back goes on where it stopped.
//
// Before each batch it fits the model to all trials so far. It then takes the first of these steps that
// still wants a trial which the budget covers. The run ends when none does.
//
//  1. baseline: time the empty link, against which all else is seen.
//  2. anchors: where an earlier run's trials are reused, time some of its subsets again.
//  3. realLink: time the user's own command.
//  4. partition: link every unit once, in groups of equal predicted cost.
//  5. follow: split each group that cost more than its features predict.
//  6. shrinkFailure: where the real link fails for its size, find the smallest set that does.
//  7. measureOnce: link each likely culprit alone, beyond the link that drew attention to it.
//  8. whole: link all units pinned, which parts the linker's search from what the model cannot place.
//  9. predictedInteractions: link together the units that the problem expects to interact.
//  10. growth: link large random subsets, for the growth law.
//  11. searchInteraction: if much is still unplaced, find the smallest set that is still slow.
//  12. testCauses: link each likely culprit without the things that may be why it is slow.
//  13. repartition: group the units afresh, in case noise hid a culprit.
//  14. members: take each culprit apart, by steps 1, 4, 5, 7 and 15 on its members.
//  15. refine: repeat the lone links whose cost is still vague.
//  16. confirm: link the whole with and without the culprits, in pairs that the prediction has not seen.
//  17. recheck: where those pairs cannot tell the saving from none, repeat one in a small link.
//  18. sharpen: while a culprit's fraction is vague, time the largest units beside the real link.
//
// Where the trials are serial and the build's link is not, that link is timed too: after step 9, with and without the
// culprit whose removal saves most, or under a small budget once, before step 4.
//
// Steps 10 and 13 to 15 leave the time that step 16 will need. A small budget skips steps: steps.go
// has the budget from which each is worth its cost.
//
// A run that ends when its verdict is firm first takes a lean list of steps, each with fewer trials:
// 1, 4 to 7, 9, 10, settle, 16, 8, 3, 11, 12, 14 and 17. Settle repeats the lone links of the units that may
// or may not be culprits, and of vague culprits. Step 8 is left out if step 16 has linked all units, and step 3
// if the survey took about as long as that. Where it did not, step 3 follows any trial of all units at once. If the
// verdict is then not firm (see firm.go), the run goes on with the full list, and asks again after each batch.
package bisect
