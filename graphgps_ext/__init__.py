from graphgps_ext.pagerank import *
from graphgps_ext.nn import *
