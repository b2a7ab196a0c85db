// Package runall carries out 'linkbisect run --all': what each library costs over every link of a build.
//
// A run goes through these steps. Each reads how much it has spent from the saved record, so a run resumes,
// and a larger budget extends it.
//
//  1. Plan: work out what each link loads, and run none.
//  2. Time a few links as they are, for the scale.
//  3. Take a few links apart, each in an ordinary run: those that hold most of what is not yet measured.
//     After each, time a few more links; first any whose recorded time the fit cannot explain.
//  4. Try the remedies, each on a few links.
//  5. Time more links while the total is vague.
//  6. Time a few that the fit has not seen, to show how well it predicts.
//
// Package sums has the fit, which is made for each family of links.
package runall
