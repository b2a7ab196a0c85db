package change

import (
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// adds lists the flags that make the change, as its own tool spells them. It is empty where flags alone do not.
func (c Change) adds() (flags []string) {
	switch {
	case c.ID == AddMachineCode:
		return lists.Map(c.Archs, generateCode)
	case c.ID == NoRDC && c.HIP:
		return []string{"-fno-gpu-rdc"}
	case c.ID == UseLinker && !strings.HasPrefix(c.Flags, "-"):
		return nil // the command is the linker's own
	}
	return strings.Fields(c.Linker + " " + c.expand(rows[c.ID].adds))
}

func generateCode(arch string) string {
	return "--generate-code=arch=" + strings.Replace(arch, "sm_", "compute_", 1) + ",code=" + arch
}

// drops reports whether the change takes a flag out.
func (c Change) drops(flag string) bool {
	return rows[c.ID].drops != "" && whole(rows[c.ID].drops).MatchString(flag)
}

// IsOfDevice reports whether the change is to device code or to its link.
func (c Change) IsOfDevice() bool {
	row := rows[c.ID]
	return row.onDevice || row.appliesTo == nvccLink || row.appliesTo == clangLink
}

// IsForNvcc reports whether the change is to a device link or device code of nvcc's, and not of clang's.
func (c Change) IsForNvcc() bool {
	return c.IsOfDevice() && !c.HIP && rows[c.ID].appliesTo != clangLink
}

// addsThroughNvcc is adds for a command of nvcc, which must be told to pass on what is not for itself.
func (c Change) addsThroughNvcc() []string {
	if c.IsOfDevice() {
		return c.adds()
	}
	return lists.Map(c.adds(), func(flag string) string {
		if option, isForLinker := strings.CutPrefix(flag, "-Wl,"); isForLinker {
			return "-Xlinker=" + option
		}
		return "-Xcompiler=" + flag
	})
}

var (
	// nvccValued matches the options of nvcc that a change may take out, and whose value may be the next word.
	nvccValued = whole(`-(gencode|arch|code|rdc)|--(generate-code|gpu-architecture|gpu-code|relocatable-device-code)`)
	ltoCode    = regexp.MustCompile(`\blto_(\d+)`)
)

// Edited gives a command's arguments under the change.
func (c Change) Edited(args []string, isNvcc bool) (edited []string) {
	for i := 0; i < len(args); i++ {
		words := args[i : i+1]
		if isNvcc && i+1 < len(args) && nvccValued.MatchString(args[i]) {
			words = args[i : i+2]
			i++
		}
		switch flag := strings.Join(words, "="); {
		case c.ID == NoRDC && (flag == "-dc" || flag == "--device-c"):
			edited = append(edited, "-c")
		case c.ID == NoDeviceLTO && ltoCode.MatchString(flag):
			edited = append(edited, ltoCode.ReplaceAllString(flag, "sm_$1"))
		case i == 0 || !c.drops(flag):
			edited = append(edited, words...)
		}
	}
	switch {
	case c.ID == OneArchitecture && isNvcc:
		return append(edited, generateCode(c.Archs[0]))
	case c.ID == OneArchitecture:
		return append(edited, "--offload-arch="+c.Archs[0])
	case isNvcc:
		return append(edited, c.addsThroughNvcc()...)
	}
	return append(edited, c.adds()...)
}

// commandForms has the one form of a change that flags can make.
func (c Change) commandForms() []Form {
	byFlags := len(c.adds()) > 0 || rows[c.ID].drops != ""
	if !byFlags && c.ID != DropUnused {
		return nil
	}
	return []Form{{}}
}

// ReachesLink reports whether the change's flags are for a link, alone or beside its compiles.
func (c Change) ReachesLink() bool {
	return c.IsLinkFlag() || c.ID == NoDeviceLTO || c.ID == OneArchitecture
}
