"""Working inside a GraphGPS checkout that stays unedited."""

from graphgps_ext.hosts.attach import attach_when_configured

__all__ = ["attach_when_configured"]
