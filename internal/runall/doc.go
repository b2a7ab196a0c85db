// Package runall carries out 'linkbisect run --all': what each library costs over every link of a build.
//
// A run goes through these steps. Each reads how much it has spent from the saved record, so a run resumes,
// and a larger budget extends it.
//
//  1. Forecast what each link loads, and run none.
//  2. Time a few links as they are, for the scale.
//  3. Sample a few links, each in an ordinary run: those that hold most of what is not yet measured.
//     After each, time a few more links; first any whose recorded time the fit cannot explain.
//  4. Try the remedies, each on a few links.
//  5. Time more links while the total is vague.
//  6. Time a few held-out links, which the fit has not seen, to show how well it predicts.
//
// Package multilink has the fit, which is made for each family of links. A View is a record with those fits.
package runall
