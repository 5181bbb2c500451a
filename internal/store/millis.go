package store

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"gorm.io/gorm/schema"
)

func init() { schema.RegisterSerializer("millis", millis{}) }

// millis stores a time as Unix milliseconds, and the zero time as 0.
type millis struct{}

func (millis) Scan(ctx context.Context, field *schema.Field, row reflect.Value, stored any) error {
	ms, ok := stored.(int64)
	if !ok {
		return fmt.Errorf("column %s holds a %T, not a time", field.DBName, stored)
	}
	var t time.Time
	if ms != 0 {
		t = time.UnixMilli(ms).UTC()
	}
	*field.ReflectValueOf(ctx, row).Addr().Interface().(*time.Time) = t
	return nil
}

func (millis) Value(_ context.Context, _ *schema.Field, _ reflect.Value, value any) (any, error) {
	if t := value.(time.Time); !t.IsZero() {
		return t.UnixMilli(), nil
	}
	return int64(0), nil
}
