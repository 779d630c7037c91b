"""`graphgps-ext check` and Triton's trial: are the back ends right and fast on this device?"""
