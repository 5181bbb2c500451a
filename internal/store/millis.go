package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"reflect"
	"time"

	"gorm.io/gorm/schema"
)

// instant stores a time as Unix milliseconds, and the zero time as 0.
type instant time.Time

func (t *instant) Scan(stored any) error {
	ms, ok := stored.(int64)
	if !ok {
		return fmt.Errorf("a column holds a %T, not a time", stored)
	}
	if *t = (instant{}); ms != 0 {
		*t = instant(time.UnixMilli(ms).UTC())
	}
	return nil
}

func (t instant) Value() (driver.Value, error) {
	if time.Time(t).IsZero() {
		return int64(0), nil
	}
	return time.Time(t).UnixMilli(), nil
}

func init() { schema.RegisterSerializer("millis", millis{}) }

// millis has gorm store a time.Time as an instant.
type millis struct{}

func (millis) Scan(ctx context.Context, field *schema.Field, row reflect.Value, stored any) error {
	return (*instant)(field.ReflectValueOf(ctx, row).Addr().Interface().(*time.Time)).Scan(stored)
}

func (millis) Value(_ context.Context, _ *schema.Field, _ reflect.Value, value any) (any, error) {
	return instant(value.(time.Time)).Value()
}
