package naming

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// TemplateKey is equal for the instances of one template, and for the members of one class template. It is empty for
// any other symbol. It reads only the start of the mangled name, so it is quick enough for every symbol of a link.
func TemplateKey(symbol string) string {
	name, isMangled := strings.CutPrefix(withoutModule(symbol), "_Z")
	if !isMangled {
		return ""
	}
	// A virtual table, type information or a guard goes with its class, and a local name with its function.
	for _, prefix := range []string{"TV", "TT", "TI", "TS", "GV", "Z", "N"} {
		name = strings.TrimPrefix(name, prefix)
	}
	name = strings.TrimLeft(name, "rVKRO")
	for at := 0; at < len(name); {
		switch c := name[at]; {
		case c == 'I':
			return name[:at]
		case c == 'L', c == 'B': // a static name, or a tag of the ABI
			at++
		case c == 'S' || c == 'C' || c == 'D' || 'a' <= c && c <= 'z' && at == 0: // std, a constructor, an operator
			at += 2
		case '1' <= c && c <= '9':
			length := 0
			for ; at < len(name) && length < len(name) && '0' <= name[at] && name[at] <= '9'; at++ {
				length = 10*length + int(name[at]-'0')
			}
			at += length
			// What follows a name outside any scope is its parameters, unless it is its template arguments.
			if isNested := strings.Contains(symbol[:len(symbol)-len(name)], "N"); !isNested {
				return beforeArguments(name, at)
			}
		default:
			return ""
		}
	}
	return ""
}

// beforeArguments gives the start of a name if template arguments begin at a place, perhaps after a tag of the ABI.
func beforeArguments(name string, at int) string {
	if at < len(name) && strings.HasPrefix(strings.TrimPrefix(name[at:], "B5cxx11"), "I") {
		return name[:at]
	}
	return ""
}

// An Instance is the template instance to which a symbol belongs: its class, or else the function itself.
type Instance struct {
	// Template lacks the arguments, and Name has them.
	Template, Name string
	// Declaration keeps other sources from instantiating it. It is empty where no line is sure to compile.
	Declaration string
}

var (
	abiTag    = regexp.MustCompile(`\[abi:\w+\]`)
	emptyPack = regexp.MustCompile(`, ([>,)])`)
	// reserved matches the standard library's templates, to whose headers nobody can add.
	reserved = regexp.MustCompile(`^(?:std::|__)`)
	// unnamed matches what the demangler prints for a lambda, a local type, or a parameter within a type.
	unnamed = regexp.MustCompile(`[{']|\(anonymous|\)::|__nv_\w*wrapper|_INTERNAL_`)
)

// ReadInstance gives the zero Instance for a symbol that is of no template.
func ReadInstance(symbol string, isKernel bool) (instance Instance) {
	tree, err := demangle.ToAST(withoutModule(symbol))
	template := outermostTemplate(tree)
	if err != nil || template == nil {
		return instance
	}
	print := func(a demangle.AST) string {
		return abiTag.ReplaceAllString(demangle.ASTToString(a, demangle.MaxLength(maxLengthLog2)), "")
	}
	instance.Template = noise.ReplaceAllString(print(template.Name), "")
	instance.Name = noise.ReplaceAllString(print(template), "")
	declared := "class " + print(template)
	// A class's declaration does not cover the members that are templates themselves.
	if function, isTyped := tree.(*demangle.Typed); isTyped && isTemplate(function.Name) {
		if declared = print(tree); isConstructor(function.Name) {
			return instance // compilers disagree on how to declare one
		}
	} else if isTemplate(tree) || strings.HasPrefix(symbol, "_ZZ") || strings.HasPrefix(symbol, "_ZGVZ") {
		return instance // a variable, which goes with its function where it has one
	}
	if isKernel {
		declared = "__global__ " + declared
	}
	if !unnamed.MatchString(declared) && !reserved.MatchString(instance.Template) && len(declared) < 1<<maxLengthLog2 {
		// An empty pack leaves its comma behind.
		instance.Declaration = "extern template " + emptyPack.ReplaceAllString(declared, "$1") + ";"
	}
	return instance
}

func isConstructor(a demangle.AST) bool {
	switch a := a.(type) {
	case *demangle.Template:
		return isConstructor(a.Name)
	case *demangle.Qualified:
		return isConstructor(a.Name)
	}
	_, is := a.(*demangle.Constructor)
	return is
}

func isTemplate(a demangle.AST) bool {
	_, is := a.(*demangle.Template)
	return is
}

// outermostTemplate finds the first part of a name that has template arguments.
func outermostTemplate(a demangle.AST) *demangle.Template {
	switch a := a.(type) {
	case *demangle.Typed:
		return outermostTemplate(a.Name)
	case *demangle.Special:
		return outermostTemplate(a.Val)
	case *demangle.Qualified:
		return outermostTemplate(a.Scope)
	case *demangle.TaggedName:
		return outermostTemplate(a.Name)
	case *demangle.Template:
		if outer := outermostTemplate(a.Name); outer != nil {
			return outer
		}
		return a
	}
	return nil
}
