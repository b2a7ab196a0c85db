package nvlink

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// list has nvlink print the PTX of each member that has only IR, and notes their symbols and
// content. A member whose PTX cannot be had is left out, and stays unreadable.
func (l *Stage) list(runner stage.ProbeRunner, o *survey.Observation) error {
	run := func(c link.Command) (proc.Result, error) {
		return runner.Run(stage.Staged{Commands: []link.Command{c}})
	}
	if runner.Foreseen != nil {
		o.Listed, o.ListedContent = runner.Foreseen.Listed, runner.Foreseen.ListedContent
		return nil
	}
	o.Listed, o.ListedContent = map[string][]fatbin.Symbol{}, map[string]string{}
	for _, s := range l.steps {
		onlyIR := slices.DeleteFunc(slices.Clone(s.members), func(m *inventory.Member) bool {
			return s.codes[m].readable || s.codes[m].optimised == 0 || o.Listed[m.Device.Module] != nil
		})
		if len(onlyIR) == 0 {
			continue
		}
		emit, err := l.emitter(s, runner.Dir, run)
		if err != nil {
			return err
		}
		listings := make([]listing, len(onlyIR))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, m := range onlyIR {
			group.Go(func() (err error) {
				listings[i], err = listMember(m, emit, filepath.Join(runner.Dir, "listed-"+strconv.Itoa(i)), run)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, m := range onlyIR {
			if listings[i].symbols != nil {
				o.Listed[m.Device.Module] = listings[i].symbols
				o.ListedContent[m.Device.Module] = stage.Fingerprint(listings[i].content)
			}
		}
	}
	return nil
}

// A listing is what a member's PTX shows. It is zero where that cannot be had.
type listing struct {
	symbols []fatbin.Symbol
	content uint64
}

// emitter returns the nvlink command that prints PTX, but for its member and its output. With a
// module without IR beside it the LTO is partial, so nothing that another module might use is dropped.
// Nothing is optimised or assembled, which is nearly all of a link's work.
func (l *Stage) emitter(s *step, dir string, run runFunc) (link.Command, error) {
	lines, err := nvlinkLines(s.line.Command, dir, run)
	if err != nil || len(lines) == 0 {
		return s.line.Command.With(s.nvcc()), err
	}
	compile, err := l.prepareStep(s, dir, stage.NoLibraries, nil)
	if err == nil {
		_, err = run(compile) // if it fails, so does each listing
	}
	nvlink := lines[0]
	noIR := s.stubsPath(dir, stage.NoLibraries, nil)
	args := []string{nvlink.Command.Args[0], "-dlto", "-emit-ptx", "-ignore-host-info", "-Xnvvm=-opt=0", noIR}
	for _, item := range nvlink.Items {
		if slices.Contains([]string{"-arch", "-nvvmpath", "-cpu-arch"}, item.Name) {
			args = append(args, item.Name+"="+item.Value)
		}
	}
	return nvlink.Command.With(args...), err
}

func listMember(m *inventory.Member, emit link.Command, stem string, run runFunc) (listing, error) {
	object, ptx := stem+".o", stem+".ptx"
	defer os.Remove(object)
	defer os.Remove(ptx)
	if err := extract(m, object); err != nil {
		return listing{}, err
	}
	r, err := run(emit.With(slices.Concat(emit.Args, []string{object, "-o", ptx})...))
	if err != nil || !r.OK() {
		return listing{}, err
	}
	text, err := os.ReadFile(ptx)
	symbols := slices.DeleteFunc(fatbin.ReadPTX(text).Symbols, func(s fatbin.Symbol) bool {
		return s.Local && s.Class != fatbin.Kernel && !s.AddressTaken
	})
	return listing{append([]fatbin.Symbol{}, symbols...), fatbin.PTXContent(text)}, err
}

func extract(m *inventory.Member, path string) error {
	r, err := m.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// useListing gives the members that have only IR their symbols, and a content that is free of paths.
func (l *Stage) useListing(o *survey.Observation) {
	for _, s := range l.steps {
		for _, m := range s.members {
			c := s.codes[m]
			if c.readable {
				continue
			}
			c.Symbols = o.Listed[m.Device.Module]
			if content, isListed := o.ListedContent[m.Device.Module]; isListed {
				c.content = xxhash.Sum64String(content)
			}
		}
	}
}
