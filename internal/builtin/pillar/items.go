package pillar

import (
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// itemsArgs are the arguments of the functions that compile the whole pillar.
type itemsArgs struct {
	Paths    []string             `arg:"*args" doc:"read only these paths, as pillar.item does"`
	Override *value.Dict          `arg:"pillar=None" doc:"data to lay over the compiled pillar"`
	Cipher   function.Opt[string] `arg:"pillar_enc=None" doc:"gpg, if that data holds encrypted values"`
	environmentArgs
	_ function.IgnoredKeywords
}

func (a itemsArgs) read(c *function.Call) (*value.Dict, error) {
	if len(a.Paths) > 0 {
		return itemArgs{Paths: a.Paths, Default: value.Str(""), environmentArgs: a.environmentArgs}.pick(c)
	}
	if !a.Cipher.Set || a.Override == nil {
		return a.compile(c, a.Override)
	}

	if a.Cipher.Value != "gpg" {
		return nil, function.BadArgument("argument 'pillar_enc' must be gpg")
	}
	plain, err := render.Decrypt(c, a.Override)
	if err != nil {
		return nil, fmt.Errorf("decrypt the pillar override: %w", err)
	}

	override, _ := plain.(*value.Dict)
	return a.compile(c, override)
}

func items(c *function.Call, a itemsArgs) (value.Value, error) { return a.read(c) }

func ls(c *function.Call, a itemsArgs) (value.Value, error) {
	pillar, err := a.read(c)
	if err != nil {
		return nil, err
	}
	return value.NewList(pillar.Keys()...), nil
}

func obfuscate(c *function.Call, a itemsArgs) (value.Value, error) {
	pillar, err := a.read(c)
	if err != nil {
		return nil, err
	}
	return typesOf(pillar, 0), nil
}

// typesOf returns v with each value in it replaced by the name of its type.
func typesOf(v value.Value, depth int) value.Value {
	if dict, ok := v.(*value.Dict); ok && depth < value.MaxDepth {
		hidden := value.NewDict()
		for key, item := range dict.All() {
			_ = hidden.Put(key, typesOf(item, depth+1)) // it is a key already
		}
		return hidden
	}

	if items, ok := value.Sequence(v); ok && depth < value.MaxDepth {
		hidden := value.NewList()
		for _, item := range items {
			hidden.Append(typesOf(item, depth+1))
		}
		return hidden
	}

	return value.Str("<" + v.TypeName() + ">")
}
