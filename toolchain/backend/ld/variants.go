package ld

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Variants lists what a run may time on the real link.
func (l *Stage) Variants(shared string) (variants []stage.Variant) {
	for _, r := range l.alternatives(shared) {
		variants = append(variants, stage.NewVariant(survey.Alternative, r.Name(), r))
	}
	for _, r := range l.withoutEachFlag() {
		variants = append(variants, stage.NewVariant(survey.Flag, r.Value, r))
	}
	// The rates are rough, so a third of the link by them may well be most of it.
	const minPart = 0.3
	if l.predictedPart(survey.Debug, survey.Inflated, survey.Strings) > minPart && l.debugRemedies() != nil {
		variants = append(variants, stage.NewVariant(survey.Ablation, survey.AblateDebug, withoutDebug))
	}
	if options := l.withoutLTO(l.loadedMembers()); l.predictedPart(survey.IR) > minPart && options != nil {
		remedy := stage.Remedy{Edit: stage.Adding(options...)}
		variants = append(variants, stage.NewVariant(survey.Ablation, survey.AblateLTO, remedy))
	}
	return variants
}

func (l *Stage) loadedMembers() []*inventory.Member {
	return lists.Map(l.graph.nodes, func(n node) *inventory.Member { return n.Member })
}

// predictedPart is how much of the link the rough rates give to some features.
func (l *Stage) predictedPart(names ...string) float64 {
	var some, all float64
	for n := range l.graph.nodes {
		for k, value := range l.graph.facts(int32(n)).Values {
			all += value * features[k].Rate
			if slices.Contains(names, features[k].Name) {
				some += value * features[k].Rate
			}
		}
	}
	return some / all
}

// alternatives lists the ways to a quicker link that give nothing up, the likeliest first.
func (l *Stage) alternatives(shared string) []stage.Remedy {
	// LTO takes the same time under any linker.
	if l.predictedPart(survey.IR) > 0.5 {
		if l.observed.SerialPartitions > 1 && hasCoresToSpare() {
			return l.parallelRemedies()
		}
		return nil
	}
	isOwn := func(d Dialect) bool { return d.Linker == l.dialect.Linker }
	quicker := slices.Clone(l.known[slices.IndexFunc(l.known, isOwn)+1:])
	slices.Reverse(quicker)
	// A linker that needs no plugin for LLVM's IR takes none for GCC's.
	quicker = slices.DeleteFunc(quicker, func(d Dialect) bool { return d.CompilesIR && l.hasGCCsIR() })
	return l.otherLinkers(quicker, shared)
}

// serialWarning is GCC's, in any language.
var serialWarning = regexp.MustCompile(`lto-wrapper\D*(\d+)\D*LTRANS`)

// readWarnings notes what the real link has said of its own speed.
func readWarnings(o *survey.Observation) {
	if m := serialWarning.FindStringSubmatch(o.Printed); m != nil {
		o.SerialPartitions, _ = strconv.Atoi(m[1]) // it is all digits
	}
}

// serialNote passes GCC's warning on, with its remedy.
func (l *Stage) serialNote() []string {
	if l.observed.SerialPartitions < 2 {
		return nil
	}
	partitions := strconv.Itoa(l.observed.SerialPartitions)
	note := "GCC warns that it compiles the " + partitions + " partitions of its LTO one by one. "
	switch {
	case l.parallelRemedies() != nil:
		return []string{note + "With -flto=auto on the link it uses every core."}
	case slices.Contains(l.line.Values("-flto"), "jobserver"):
		return []string{note + "Under -flto=jobserver it does so wherever make offers no jobs, as here; " +
			"-flto=auto needs none."}
	}
	return []string{note + "To use more cores it needs make, on PATH."}
}
