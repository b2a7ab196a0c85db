package main

import (
	"go/token"
	"go/types"
)

// A flattener copies public packages as their users see them.
//
// Our public types are aliases of internal ones. apidiff does not look behind such an alias, so it would
// miss a lost field, and take a move between internal packages for a break. In the copy, each alias is a
// type of its own. Whatever mentions an internal type that has no public name is not for outside use, and
// is left out.
type flattener struct {
	// copies maps each type that has a public name to the copy with that name.
	copies map[*types.TypeName]*types.Named
}

func flatten(public []*types.Package) (flat []*types.Package) {
	f := flattener{copies: map[*types.TypeName]*types.Named{}}
	for _, p := range public {
		flat = append(flat, f.declareTypes(p))
	}
	for original, named := range f.copies {
		f.define(named, original.Type().(*types.Named))
	}
	for i, p := range public {
		f.copyValues(p, flat[i])
	}
	return flat
}

func exported(p *types.Package) (objects []types.Object) {
	for _, name := range p.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, p.Scope().Lookup(name))
		}
	}
	return objects
}

func (f flattener) declareTypes(p *types.Package) *types.Package {
	flat := types.NewPackage(p.Path(), p.Name())
	for _, object := range exported(p) {
		_, isType := object.(*types.TypeName)
		original, isNamed := types.Unalias(object.Type()).(*types.Named)
		if isType && isNamed {
			name := types.NewTypeName(token.NoPos, flat, object.Name(), nil)
			f.copies[original.Obj()] = types.NewNamed(name, types.NewStruct(nil, nil), nil)
			flat.Scope().Insert(name)
		}
	}
	return flat
}

func (f flattener) define(named, original *types.Named) {
	flat := named.Obj().Pkg()
	if underlying := f.copy(flat, original.Underlying()); underlying != nil {
		named.SetUnderlying(underlying)
	}
	for method := range original.Methods() {
		receiver := types.Type(named)
		if _, byPointer := method.Signature().Recv().Type().(*types.Pointer); byPointer {
			receiver = types.NewPointer(named)
		}
		signature := f.signature(flat, method.Signature(), types.NewParam(token.NoPos, flat, "", receiver))
		if method.Exported() && signature != nil {
			named.AddMethod(types.NewFunc(token.NoPos, flat, method.Name(), signature))
		}
	}
}

func (f flattener) copyValues(p, flat *types.Package) {
	for _, object := range exported(p) {
		t := f.copy(flat, object.Type())
		if t == nil {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			flat.Scope().Insert(types.NewConst(token.NoPos, flat, object.Name(), t, object.Val()))
		case *types.Var:
			flat.Scope().Insert(types.NewVar(token.NoPos, flat, object.Name(), t))
		case *types.Func:
			flat.Scope().Insert(types.NewFunc(token.NoPos, flat, object.Name(), t.(*types.Signature)))
		}
	}
}

// copy returns nil for a type that is not for outside use.
func (f flattener) copy(flat *types.Package, t types.Type) types.Type {
	around := func(element types.Type, wrap func(types.Type) types.Type) types.Type {
		if element = f.copy(flat, element); element == nil {
			return nil
		}
		return wrap(element)
	}
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if named := f.copies[t.Obj()]; named != nil {
			return named
		}
		if t.Obj().Pkg() != nil && isInternal(t.Obj().Pkg().Path()) {
			return nil
		}
	case *types.Pointer:
		return around(t.Elem(), func(e types.Type) types.Type { return types.NewPointer(e) })
	case *types.Slice:
		return around(t.Elem(), func(e types.Type) types.Type { return types.NewSlice(e) })
	case *types.Map:
		return around(t.Key(), func(key types.Type) types.Type {
			return around(t.Elem(), func(e types.Type) types.Type { return types.NewMap(key, e) })
		})
	case *types.Signature:
		if signature := f.signature(flat, t, nil); signature != nil {
			return signature
		}
		return nil
	case *types.Struct:
		return f.fields(flat, t)
	case *types.Interface:
		return f.methods(flat, t)
	}
	return types.Unalias(t)
}

func (f flattener) signature(flat *types.Package, s *types.Signature, receiver *types.Var) *types.Signature {
	var lists [2][]*types.Var
	for i, tuple := range []*types.Tuple{s.Params(), s.Results()} {
		for v := range tuple.Variables() {
			t := f.copy(flat, v.Type())
			if t == nil {
				return nil
			}
			lists[i] = append(lists[i], types.NewParam(token.NoPos, flat, v.Name(), t))
		}
	}
	return types.NewSignatureType(receiver, nil, nil, types.NewTuple(lists[0]...), types.NewTuple(lists[1]...), s.Variadic())
}

func (f flattener) fields(flat *types.Package, s *types.Struct) *types.Struct {
	var fields []*types.Var
	for field := range s.Fields() {
		if t := f.copy(flat, field.Type()); field.Exported() && t != nil {
			fields = append(fields, types.NewField(token.NoPos, flat, field.Name(), t, field.Embedded()))
		}
	}
	// A field that is left out may still keep users from comparing the struct.
	if !types.Comparable(s) {
		fields = append(fields, types.NewField(token.NoPos, flat, "incomparable", types.NewSlice(types.Typ[types.Int]), false))
	}
	return types.NewStruct(fields, nil)
}

func (f flattener) methods(flat *types.Package, i *types.Interface) *types.Interface {
	var methods []*types.Func
	for method := range i.Methods() {
		if signature := f.signature(flat, method.Signature(), nil); signature != nil {
			methods = append(methods, types.NewFunc(token.NoPos, flat, method.Name(), signature))
		}
	}
	return types.NewInterfaceType(methods, nil).Complete()
}
