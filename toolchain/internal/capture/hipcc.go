package capture

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
)

// unwrapHipcc returns the command that hipcc runs for a link with relocatable device code. Any other command, and
// one for which hipcc does not tell, stays as it is.
func unwrapHipcc(ctx context.Context, l *link.Link, c link.Command) (link.Command, error) {
	if !strings.HasPrefix(filepath.Base(c.Args[0]), "hipcc") || cmdline.Classify(c) != cmdline.HostLink {
		return c, nil
	}
	line := cmdline.Parse(c)
	inner, told := askHipcc(ctx, line, line.Items)
	if !told || !cmdline.Parse(inner).Has("-fgpu-rdc", "-rdc", "-relocatable-device-code") {
		return c, ctx.Err()
	}
	// An old hipcc unpacks each archive that has device code into a temporary folder, and links all its members. Under
	// other names, it leaves them alone.
	passed := cmdline.Parse(inner).Inputs()
	items, unpacked := slices.Clone(line.Items), map[string]cmdline.Item{}
	for i, item := range items {
		if item.Role == cmdline.Path && !slices.Contains(passed, c.Abs(item.Value)) {
			alias := fmt.Sprintf("-lunpacked-%d", i)
			items[i], unpacked[alias[len("-l"):]] = cmdline.Option(alias), item
		}
	}
	if len(unpacked) == 0 {
		return inner, nil
	}
	if inner, told = askHipcc(ctx, line, items); !told {
		return c, ctx.Err()
	}
	l.Notes = append(l.Notes, "This hipcc unpacks archives before it calls clang. The link is measured from there on.")
	return restoreArchives(cmdline.Parse(inner), unpacked), nil
}

// askHipcc has hipcc print its command, with an option by which that runs nothing.
func askHipcc(ctx context.Context, line *cmdline.Line, items []cmdline.Item) (inner link.Command, told bool) {
	// Its words count even if the compiler then rejects the option, as nvcc does.
	words, _, _ := ask(ctx, func(temp string) link.Command {
		question := line.Render(append(slices.Clone(items), cmdline.ShowSteps), temp, "out")
		question.Env = append(question.Env, "HIPCC_VERBOSE=1")
		return question
	})
	for printed := range strings.Lines(words) {
		text, isCommand := strings.CutPrefix(printed, "hipcc-cmd:")
		if inner = line.Command.With(cmdline.SplitResponse(text, true)...); !isCommand || len(inner.Args) < 2 {
			continue
		}
		inner.ActsAs = ""
		shown := cmdline.Parse(cmdline.Assume(inner))
		kept := slices.DeleteFunc(shown.Items, func(item cmdline.Item) bool { return item.Name == cmdline.ShowSteps.Name })
		return shown.Spell(kept, line.Output()), true
	}
	return inner, false
}

func restoreArchives(line *cmdline.Line, unpacked map[string]cmdline.Item) link.Command {
	var items []cmdline.Item
	for _, item := range line.Items {
		archive, isAlias := unpacked[item.Value]
		switch {
		case !isAlias:
			items = append(items, item)
		case archive.Whole:
			items = append(items, cmdline.Input(archive.Value))
		default:
			items = append(items, cmdline.Whole(archive.Value)...)
		}
	}
	return line.Spell(items, line.Output())
}
