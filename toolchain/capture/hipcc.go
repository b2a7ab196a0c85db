package capture

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// unwrapHipcc returns the command that hipcc runs for a link with relocatable device code. Any other command, and
// one for which hipcc does not tell, stays as it is.
func (f *found) unwrapHipcc(ctx context.Context, l *link.Link, c link.Command) (link.Command, error) {
	if !strings.HasPrefix(filepath.Base(c.Args[0]), "hipcc") || cmdline.Classify(c) != cmdline.HostLink {
		return c, nil
	}
	// An old hipcc unpacks every archive that it sees into a temporary folder. Under other names it leaves them alone.
	line := cmdline.Parse(c)
	items, archives := slices.Clone(line.Items), map[string]cmdline.Item{}
	for i, item := range items {
		if item.Role == cmdline.Path && slices.Contains([]string{".a", ".lo"}, filepath.Ext(item.Value)) {
			alias := "archive-" + strconv.Itoa(i)
			items[i] = cmdline.Option("-l" + alias)
			archives[alias] = item
		}
	}
	inner := askHipcc(ctx, line, items)
	if inner == nil || !inner.Has("-fgpu-rdc", "-rdc", "-relocatable-device-code") {
		return c, ctx.Err()
	}
	hasCode := func(item cmdline.Item) bool { return f.hasOffloadCode(c.Abs(item.Value)) }
	isDeviceArchive := func(item cmdline.Item) bool { return filepath.Ext(item.Value) == ".a" && hasCode(item) }
	first := slices.IndexFunc(line.Items, isDeviceArchive)
	unpacks := first >= 0 && isUnpacked(ctx, line, items, first)
	if unpacks {
		l.Notes = append(l.Notes, "This hipcc unpacks each archive that has device code, and gives clang its members "+
			"one by one. Here clang gets the archives whole, which leaves out the time of that.")
	}
	var restored []cmdline.Item
	for _, item := range inner.Items {
		archive, isAlias := archives[item.Value]
		switch {
		case !isAlias:
			restored = append(restored, item)
		case unpacks && !archive.WholeArchive && hasCode(archive):
			restored = append(restored, cmdline.WholeArchive(archive.Value)...)
		default:
			restored = append(restored, cmdline.Input(archive.Value))
		}
	}
	return inner.Spell(restored, line.Output()), ctx.Err()
}

// isUnpacked gives one of the aliased items its real name, and reports whether hipcc then fails to pass it on.
// hipcc prints no command at all where it may not make its temporary folder.
func isUnpacked(ctx context.Context, line *cmdline.Line, aliased []cmdline.Item, at int) bool {
	items := slices.Clone(aliased)
	items[at] = line.Items[at]
	inner := askHipcc(ctx, line, items)
	return inner == nil || !slices.Contains(inner.Inputs(), line.Command.Abs(items[at].Value))
}

// askHipcc has hipcc print its command, with an option by which that runs nothing. It is nil if hipcc prints none.
func askHipcc(ctx context.Context, line *cmdline.Line, items []cmdline.Item) *cmdline.Line {
	// Its output counts even if the compiler then rejects the option, as nvcc does.
	output, _, _ := ask(ctx, func(temp string) link.Command {
		question := line.Render(append(slices.Clone(items), cmdline.ShowSteps), temp, "out")
		question.Env = append(question.Env, "HIPCC_VERBOSE=1")
		return question
	})
	for printed := range strings.Lines(output) {
		command, isCommand := strings.CutPrefix(printed, "hipcc-cmd:")
		args := cmdline.SplitResponse(command, true)
		if !isCommand || len(args) < 2 {
			continue
		}
		inner := line.Command.With(args...)
		inner.ActsAs = ""
		shown := cmdline.Parse(cmdline.Assume(inner))
		isShowSteps := func(item cmdline.Item) bool { return item.Name == cmdline.ShowSteps.Name }
		shown.Items = slices.DeleteFunc(shown.Items, isShowSteps)
		return shown
	}
	return nil
}
