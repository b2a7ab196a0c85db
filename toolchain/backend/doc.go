// Package backend is the interface of a linker's back end, and the table of those that there are.
//
// A back end owns all that is particular to its linker: its probe, its trace, its repairs, its remedies,
// its causes and its advice. The runner and the commands ask it what it can do, never what it is called.
//
// # Adding a linker that takes GNU ld's options
//
// It works already, by resolving symbols. An entry lets it be traced, and tried by whatif.
//
//  1. Write toolchain/backend/NAME.go with one ld.Dialect: its name, its banner, the options that make it name what it
//     loads and tell its time, and its quirks. gold.go is the shortest example; leave out its quirks, since each
//     field's zero value is the cautious choice.
//  2. Add that to the end of dialects in toolchain/backend/table.go. whatif tries them in that order, and later
//     banners are matched first.
//  3. If builds run it without a compiler driver, add its programs to linkerName in
//     toolchain/internal/cmdline/program.go.
//  4. Add it to linkers in toolchain/inputs_test.go, and install it in .ci/run.
//
// cmd/linkbisect/extend_test.go adds a linker and a feature in this way.
//
// # Adding another kind of linker
//
//  1. Write a package beside toolchain/backend/nvlink that implements backend.Backend. Its Open returns a
//     stage.Linker, which stages the traced link and each subset, and foresees what the survey will show. Its
//     stage.Forecaster says what a link will load, for --all.
//  2. Add it to table in toolchain/backend/table.go. Back ends are asked about a command in that order.
//  3. If its stage is hidden inside another command, have capture give that stage's commands too, as
//     toolchain/capture/offload.go does.
//
// # Adding a feature
//
// A feature is a quantity of a member that may cost time, such as its sections. Add a line to features in its back end
// (ld/features.go, nvlink/code.go or offload/code.go), with a rough rate and the way to read it. Surveys compare by
// the names of the features that both have, so saved runs see no change. If another feature has counted it so far,
// name that in PartOf. The back end's cause.go can give it words of its own.
package backend
