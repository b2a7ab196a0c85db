package capture

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Rule is one target of Bazel's, outside the configuration of the build's own tools.
type Rule struct {
	Label, Kind string
	// Needs lists the rules whose outputs its archives and links read, and Linked what its links make.
	Needs, Linked []string
	Compiles      []link.Step
	HasDeviceLink bool
}

func readActionGraph(data []byte) (*actionGraph, error) {
	var g actionGraph
	if err := json.Unmarshal(data, &g); err != nil {
		return nil, fault.Tool("bazel aquery printed no action graph: "+err.Error(), "", "Bazel 6 or later is needed.")
	}
	return &g, nil
}

// BazelRules reads what aquery has printed. root is the folder in which its commands run.
func BazelRules(data []byte, root string) ([]Rule, error) {
	g, err := readActionGraph(data)
	if err != nil {
		return nil, err
	}
	paths, labels := g.paths(root), g.labels()
	kinds, isOfTools, makers, sets := map[int]string{}, map[int]bool{}, map[int]string{}, map[int]fileSet{}
	for _, class := range g.RuleClasses {
		kinds[class.ID] = class.Name
	}
	for _, c := range g.Configurations {
		isOfTools[c.ID] = c.IsTool
	}
	for _, set := range g.Sets {
		sets[set.ID] = set
	}
	byTarget := map[int][]action{}
	for _, a := range g.Actions {
		for _, output := range a.Outputs {
			makers[output] = labels[a.Target]
		}
		if !isOfTools[a.Configuration] {
			byTarget[a.Target] = append(byTarget[a.Target], a)
		}
	}
	var rules []Rule
	for _, t := range g.Targets {
		r := Rule{Label: labels[t.ID], Kind: kinds[t.RuleClass]}
		for _, a := range byTarget[t.ID] {
			switch a.Mnemonic {
			case "CppCompile", "CudaCompile":
				// Some only parse a header.
				if step, isCompile := asCompile(a.command(root)); isCompile && filepath.Ext(step.Output) == ".o" {
					r.Compiles = append(r.Compiles, step)
				}
			case "CppLink", "CppArchive", "CudaDeviceLink":
				r.HasDeviceLink = r.HasDeviceLink || a.Mnemonic == "CudaDeviceLink"
				for _, input := range filesIn(a.Inputs, sets) {
					r.Needs = append(r.Needs, makers[input])
				}
				if a.Mnemonic == "CppLink" {
					r.Linked = append(r.Linked, paths[a.Outputs[0]])
				}
			}
		}
		r.Needs = slices.DeleteFunc(lists.SortedSet(r.Needs), func(l string) bool { return l == "" || l == r.Label })
		rules = append(rules, r)
	}
	return rules, nil
}

// filesIn lists the artifacts of some nested sets.
func filesIn(ids []int, sets map[int]fileSet) (files []int) {
	isSeen := map[int]bool{}
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		if set := sets[queue[0]]; !isSeen[set.ID] {
			isSeen[set.ID] = true
			files, queue = append(files, set.Files...), append(queue, set.Sets...)
		}
	}
	return files
}
