package fatbin

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

var (
	ptxFunction = regexp.MustCompile(`^(?:\.(extern|visible|weak)\s+)?\.(func|entry)\s*(?:\.attribute\(.*?\)\)\s*)?` +
		`(?:\(([^)]*)\)\s*)?([\w$]+)\s*(?:\(([^)]*)\))?`)
	ptxVariable = regexp.MustCompile(`^(?:\.(extern|visible|weak|common)\s+)?\.(global|const|shared)\s[^=;]*?` +
		`\.[a-z]+(\d+)\s+([\w$]+)\s*(?:\[(\d*)\])?\s*(?:=|;|$)`)
	ptxParameter = regexp.MustCompile(`(?:\.align\s+(\d+)\s+)?\.[bsuf](\d+)\b[^\[]*(?:\[(\d+)\])?`)
	ptxName      = regexp.MustCompile(`[A-Za-z_$][\w$]*`)
	ptxFile      = regexp.MustCompile(`^\.file\s+(\d+)\s+"([^"]*)"`)
)

// ReadPTX reads the declarations of PTX text. A function's size is its text's.
func ReadPTX(text []byte) *Module {
	p := ptxReader{index: map[string]int{}, taken: map[string]bool{}, files: map[string]string{}}
	for line := range bytes.Lines(bytes.TrimRight(text, "\x00")) {
		line, _, _ = bytes.Cut(line, []byte("//"))
		if line = bytes.TrimSpace(line); len(line) > 0 {
			p.read(line)
		}
	}
	m := &Module{Entries: len(p.symbols)}
	for _, s := range p.symbols {
		s.AddressTaken = s.Class == Function && p.taken[s.Name]
		// The files are listed last, so a function has only its file's number until now.
		if file, line, has := strings.Cut(s.Source, ":"); has {
			s.Source = p.files[file] + ":" + line
		}
		m.add(s)
	}
	return m
}

type ptxReader struct {
	symbols []Symbol
	index   map[string]int
	taken   map[string]bool
	// files has the name of each source by its number.
	files map[string]string
	// header gathers a function's declaration, which spans lines.
	header []byte
	// depth counts open braces; inside is the function that they belong to, or -1.
	depth, inside int
}

func (p *ptxReader) read(line []byte) {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	switch {
	case p.depth > 0:
		p.readBody(line)
	case bytes.HasPrefix(line, []byte(".file")):
		if m := ptxFile.FindSubmatch(line); m != nil {
			p.files[string(m[1])] = string(m[2])
		}
	case p.header != nil || (line[0] == '.' && (has(".func") || has(".entry"))):
		p.header = append(append(p.header, line...), ' ')
		if opens := has("{"); opens || bytes.HasSuffix(line, []byte(";")) {
			p.inside = p.declareFunction(string(p.header), opens)
			p.header, p.depth = nil, braces(line)
		}
	default:
		p.declareVariable(line)
		p.inside, p.depth = -1, braces(line)
	}
}

func braces(line []byte) int { return bytes.Count(line, []byte("{")) - bytes.Count(line, []byte("}")) }

func (p *ptxReader) readBody(line []byte) {
	p.depth += braces(line)
	if p.inside < 0 {
		return
	}
	s := &p.symbols[p.inside]
	s.Size += int64(len(line))
	if s.Source == "" && bytes.HasPrefix(line, []byte(".loc")) {
		if fields := strings.Fields(string(line)); len(fields) > 2 && fields[0] == ".loc" {
			s.Source = fields[1] + ":" + fields[2]
		}
	}
	if bytes.Contains(line, []byte(".callprototype")) {
		s.CallsIndirectly = true
	}
	if bytes.HasPrefix(line, []byte("mov.u64")) || bytes.HasPrefix(line, []byte("mov.b64")) {
		if operand := line[bytes.LastIndexAny(line, " \t,")+1:]; len(operand) > 1 && operand[0] != '%' {
			p.taken[string(bytes.TrimSuffix(operand, []byte(";")))] = true
		}
	}
}

func (p *ptxReader) declare(s Symbol, linkage string) int {
	s.Local, s.Weak = linkage == "", linkage == "weak" || linkage == "common"
	i, known := p.index[s.Name]
	if !known {
		i = len(p.symbols)
		p.index[s.Name] = i
		p.symbols = append(p.symbols, s)
	} else if s.Defined {
		p.symbols[i] = s
	}
	return i
}

func (p *ptxReader) declareFunction(header string, defined bool) int {
	m := ptxFunction.FindStringSubmatch(header)
	if m == nil {
		return -1
	}
	s := Symbol{Name: m[4], Defined: defined, Prototype: []Value{ptxValue(m[3])}}
	if m[2] == "entry" {
		s.Class = Kernel
	}
	for parameter := range strings.SplitSeq(m[5], ",") {
		if v := ptxValue(parameter); v.Bytes > 0 {
			s.Prototype = append(s.Prototype, v)
		}
	}
	return p.declare(s, m[1])
}

func ptxValue(text string) Value {
	m := ptxParameter.FindStringSubmatch(text)
	if m == nil {
		return Value{}
	}
	if m[3] != "" {
		return Value{Bytes: number(m[3]) * number(m[2]) / 8, Block: true, Align: max(number(m[1]), 1)}
	}
	return Value{Bytes: max(number(m[2])/8, 4)}
}

func (p *ptxReader) declareVariable(line []byte) {
	declaration, initial, _ := bytes.Cut(line, []byte("="))
	m := ptxVariable.FindSubmatch(bytes.TrimSpace(declaration))
	if m == nil {
		return
	}
	s := Symbol{Name: string(m[4]), Defined: string(m[1]) != "extern", Size: int64(number(string(m[3])) / 8)}
	s.Class = map[string]Class{"global": Global, "const": Constant, "shared": Shared}[string(m[2])]
	s.Managed = bytes.Contains(declaration, []byte(".managed"))
	if len(m[5]) > 0 {
		s.Size *= int64(number(string(m[5])))
	}
	p.declare(s, string(m[1]))
	for _, name := range ptxName.FindAll(initial, -1) {
		p.taken[string(name)] = true
	}
}

// number is 0 for anything that is no small decimal.
func number(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}
